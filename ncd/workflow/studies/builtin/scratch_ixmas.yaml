title: R(2+1)D-18 from scratch on ixmas, at a size that a CPU can train
notes: >
  Both rows see 4 frames of 16×16 pixels with their flow, for 160 steps. NEV-NCD pairs each clip with another
  camera's view of the same performance.
seeds: 1
metrics: [acr, acc, acc_all]
settings:
  split.test_groups: [alba, amel, andreas]
  model.backbone: r2plus1d
  model.flow_channels: true
  model.frames: 4
  model.size: 16
  train.epochs: 20
  train.steps_per_epoch: 8
  train.batch_size: 12
  network.unlabelled_per_class: 6
  network.warmup_epochs: 5
  views.cross_view_positives: true
rows:
  - {name: NEV-NCD, method: nev_ncd}
  - {name: Supervised only, method: supervised}
repeats:
  - split.novel: [check-watch, kick, walk]
  - split.novel: [get-up, point, sit-down]
  - split.novel: [check-watch, get-up, point]
  - split.novel: [kick, sit-down, walk]
  - split.novel: [get-up, kick, point]
