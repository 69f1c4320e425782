title: Loss ablations, and departures from the printed equations (NEV-NCD, Table 2)
notes: >
  Rows marked eq. 9 have no consistency term and one random start, as in the paper.
  They keep cross-entropy, the contrastive term and the terms they name. The paper does not say which backbone its
  ablations used; its figure for all three terms is that of R(2+1)D.
seeds: 1
metrics: [acr, acc, acc_all]
paper_data: their in-house recordings
rows:
  - {name: NEV-NCD, method: nev_ncd}
  - name: Variance of probabilities, as eq. 8 is printed
    method: nev_ncd
    settings: {loss.variance_of: probabilities}
  - name: Entropy over the novel outputs
    method: nev_ncd
    settings: {loss.entropy_over: novel}
  - name: No variance term
    method: nev_ncd
    settings: {loss.lambda_var: 0}
  - name: Started from k-means
    method: nev_ncd
    settings: {network.cluster_start_epochs: 10}
  - name: One random start
    method: nev_ncd
    settings: {network.restarts: 0}
  - name: Eq. 9, negative + variance + entropy
    method: nev_ncd
    settings: &eq9 {network.restarts: 0, loss.lambda_mse: 0}
    paper: {acr: 82.9, acc: 67.3}
  - name: Eq. 9, with eq. 8 as printed
    method: nev_ncd
    settings: {<<: *eq9, loss.variance_of: probabilities}
  - name: Eq. 9, negative
    method: nev_ncd
    settings: {<<: *eq9, loss.lambda_var: 0, loss.lambda_h: 0}
    paper: {acr: 83.9, acc: 25.3}
  - name: Eq. 9, variance
    method: nev_ncd
    settings: {<<: *eq9, loss.lambda_nl: 0, loss.lambda_h: 0}
    paper: {acr: 85.1, acc: 15.2}
  - name: Eq. 9, entropy
    method: nev_ncd
    settings: {<<: *eq9, loss.lambda_nl: 0, loss.lambda_var: 0}
    paper: {acr: 84.8, acc: 25.6}
  - name: Eq. 9, negative + entropy
    method: nev_ncd
    settings: {<<: *eq9, loss.lambda_var: 0}
    paper: {acr: 83.9, acc: 30.2}
  - name: Eq. 9, negative + variance
    method: nev_ncd
    settings: {<<: *eq9, loss.lambda_h: 0}
    paper: {acr: 83.7, acc: 60.5}
