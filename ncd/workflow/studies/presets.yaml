# The papers' protocols, and slower features. `data.root` comes from -S.

nev_ncd_ucf101:
  title: "NEV-NCD on UCF101: 91 + 10 classes, R(2+1)D end to end"
  settings:
    split.novel: 10
    split.novel_ratio: 1
    split.evaluate_on: test
    split.test_groups: []
    model.backbone: r2plus1d
    model.frozen: false

podn_ucf11:
  title: "P-ODN on UCF11: 6 + 5 classes, two-stream TSN end to end"
  settings: &podn
    split.novel: 5
    split.novel_ratio: null
    split.evaluate_on: test
    split.test_groups: []
    decode.short_side: 256
    decode.snippet_frames: 6            # a stack of 5 flows
    decode.step_seconds: 0.04           # consecutive frames at 25 a second
    flow.short_side: 256
    model.backbone: tsn
    model.frozen: false
    model.size: 299
    train.optimizer: sgd
    train.learning_rate: 0.01
    train.backbone_learning_rate: 0.01
    train.weight_decay: 0.0005          # not in the paper; the default is sized for AdamW
    train.batch_size: 32
    train.epochs: 100
    train.steps_per_epoch: 500
    train.decay: steps
    stream.clips_per_class: 10
    stream.labels_to_add_class: 5

podn_ucf50:
  title: "P-ODN on UCF50: 25 + 25 classes, two-stream TSN end to end"
  settings: {<<: *podn, split.novel: 25}

podn_ucf101:
  title: "P-ODN on UCF101: 50 + 51 classes, two-stream TSN end to end"
  settings: {<<: *podn, split.novel: 51}

podn_hmdb51:
  title: "P-ODN on HMDB51: 25 + 26 classes, two-stream TSN end to end"
  settings: {<<: *podn, split.novel: 26}

accurate:
  title: V-JEPA 2 on a crop of the actor, for fine gestures
  settings:
    model.backbone: vjepa2
    model.frames: 12
    model.size: 128
