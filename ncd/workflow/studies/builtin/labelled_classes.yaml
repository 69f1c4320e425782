title: Static or dynamic labelled classes (NEV-NCD, Table 2)
notes: Four of the demo's classes are labelled in every row, so that chance is the same.
seeds: 1
metrics: [acr, acc, acc_all]
paper_data: their in-house recordings, R(2+1)D
rows:
  - name: Mixed labelled
    method: nev_ncd
    settings: {split.novel: [standing, lying-face-down, push-up, leg-exercise, carrying, pick-and-drop]}
    paper: {acr: 82.9, acc: 67.3}
  - name: Dynamic labelled
    method: nev_ncd
    settings: {split.novel: [sitting, standing, lying-face-up, lying-face-down, carrying, pick-and-drop]}
    paper: {acr: 81.8, acc: 64.2}
  - name: Static labelled
    method: nev_ncd
    settings: {split.novel: [walking, push-up, waving, leg-exercise, carrying, pick-and-drop]}
    paper: {acr: 87.1, acc: 53.0}
