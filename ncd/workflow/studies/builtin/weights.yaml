title: Constant loss weights and the number of negatives (NEV-NCD, Table 3)
notes: The paper gives one range for each weight between 0.1 and 1, and no figures for the number of negatives.
seeds: 1
metrics: [acr, acc, acc_all]
paper_data: their in-house recordings, SlowFast
settings: {loss.schedule: constant, loss.lambda_nl: 1.0, loss.lambda_var: 1.0, loss.negatives: null}
rows:
  - {name: "Both weights 1, all negatives", method: nev_ncd}
  - name: lambda_nl 0.1
    method: nev_ncd
    settings: {loss.lambda_nl: 0.1}
    paper: {acr: "84", acc: 65 to 70}
  - name: lambda_nl 0.5
    method: nev_ncd
    settings: {loss.lambda_nl: 0.5}
    paper: {acr: "84", acc: 65 to 70}
  - name: lambda_var 0.1
    method: nev_ncd
    settings: {loss.lambda_var: 0.1}
    paper: {acr: "84", acc: 64 to 70}
  - name: lambda_var 0.5
    method: nev_ncd
    settings: {loss.lambda_var: 0.5}
    paper: {acr: "84", acc: 64 to 70}
  - name: 2 negatives
    method: nev_ncd
    settings: {loss.negatives: 2}
  - name: 8 negatives
    method: nev_ncd
    settings: {loss.negatives: 8}
