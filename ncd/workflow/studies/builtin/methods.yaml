title: Discovery methods (NEV-NCD, Table 1)
seeds: 1
metrics: [acr, acc, acc_all, nmi, ari]
paper_data: UCF101 with 10 novel classes, R(2+1)D
rows:
  - {name: NEV-NCD, method: nev_ncd, paper: {acr: 92.4, acc: 82.7}}
  - {name: "UNO, single head", method: uno_single, paper: {acr: 92.1, acc: 79.8}}
  - {name: SupCon, method: supcon, paper: {acr: 93.2, acc: 24.1}}
  - {name: Supervised only, method: supervised, paper: {acr: 92.6, acc: 16.4}}
  - {name: "Contrastive, fine-tuned", method: contrastive}
  - {name: UNO, method: uno}
  - {name: SimGCD, method: simgcd}
  - {name: Spectral clustering, method: spectral}
  - {name: k-means, method: kmeans}
  - {name: Consensus (ours), method: consensus}
