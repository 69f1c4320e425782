title: Embeddings side by side (NEV-NCD, Fig. 3)
seeds: 1
metrics: [acr, acc, silhouette]
figures: [tsne]
settings: {split.repeats: 1}
rows:
  - {name: "UNO, single head", method: uno_single}
  - {name: NEV-NCD, method: nev_ncd}
  - {name: Supervised only, method: supervised}
  - name: Negative learning
    method: nev_ncd
    settings: {loss.lambda_mse: 0, loss.lambda_var: 0, loss.lambda_h: 0}
