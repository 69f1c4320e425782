title: Backbones, trained end to end (NEV-NCD, Table 2)
notes: Four of the demo's classes are labelled in every row, so that chance is the same.
metrics: [acr, acc, acc_all]
paper_data: their in-house recordings
settings: {model.frozen: false}
rows:
  - name: R(2+1)D, mixed labelled
    method: nev_ncd
    settings:
      model.backbone: r2plus1d
      split.novel: &mixed [standing, lying-face-down, push-up, leg-exercise, carrying, pick-and-drop]
    paper: {acr: 82.9, acc: 67.3}
  - name: R(2+1)D, dynamic labelled
    method: nev_ncd
    settings:
      model.backbone: r2plus1d
      split.novel: &dynamic [sitting, standing, lying-face-up, lying-face-down, carrying, pick-and-drop]
    paper: {acr: 81.8, acc: 64.2}
  - name: R(2+1)D, static labelled
    method: nev_ncd
    settings:
      model.backbone: r2plus1d
      split.novel: &static [walking, push-up, waving, leg-exercise, carrying, pick-and-drop]
    paper: {acr: 87.1, acc: 53.0}
  - name: SlowFast, mixed labelled
    method: nev_ncd
    settings: {model.backbone: slowfast, split.novel: *mixed}
    paper: {acr: 84.1, acc: 70.5}
  - name: SlowFast, dynamic labelled
    method: nev_ncd
    settings: {model.backbone: slowfast, split.novel: *dynamic}
    paper: {acr: 82.7, acc: 68.2}
  - name: SlowFast, static labelled
    method: nev_ncd
    settings: {model.backbone: slowfast, split.novel: *static}
    paper: {acr: 87.8, acc: 53.2}
  - name: P3D, mixed labelled
    method: nev_ncd
    settings: {model.backbone: p3d, split.novel: *mixed}
    paper: {acr: 76.5, acc: 62.3}
  - name: P3D, dynamic labelled
    method: nev_ncd
    settings: {model.backbone: p3d, split.novel: *dynamic}
    paper: {acr: 72.9, acc: 59.3}
  - name: P3D, static labelled
    method: nev_ncd
    settings: {model.backbone: p3d, split.novel: *static}
    paper: {acr: 78.6, acc: 45.7}
