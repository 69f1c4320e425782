# The code under each stage's deps is what its script imports. `make deps` rewrites those lines.
stages:
  demo:
    cmd:
      - python -m stages.check
      - python -m stages.demo
    params: [demo]
    deps:
      - stages/demo.py
      - ncd/__init__.py
      - ncd/demo
      - ncd/errors.py
      - ncd/pipeline/cluster.py
      - ncd/pipeline/edits.py
      - ncd/pipeline/parallel.py
      - ncd/pipeline/params_file.py
      - ncd/pipeline/paths.py
      - ncd/pipeline/stage.py
      - ncd/runtime.py
      - ncd/section.py
    outs: [data/demo]

  # Always run, because DVC misses changes under a symlinked folder. Later stages depend on its content hashes.
  scan:
    cmd: python -m stages.scan
    always_changed: true
    params: [data, model.weights, network, loss, views, consensus, contrastive, uno, growth, podn, odn, openmax, neighbours, margin, grouping]
    deps:
      - data/demo
      - stages/scan.py
      - ncd/__init__.py
      - ncd/backbones/checksums.py
      - ncd/backbones/params.py
      - ncd/backbones/weights.py
      - ncd/datasets
      - ncd/demo/params.py
      - ncd/demo/plan.py
      - ncd/discovery/params.py
      - ncd/errors.py
      - ncd/features/params.py
      - ncd/flow/__init__.py
      - ncd/flow/api.py
      - ncd/flow/cpu
      - ncd/flow/cuda
      - ncd/flow/devices.py
      - ncd/flow/formulas.py
      - ncd/flow/networks.py
      - ncd/flow/params.py
      - ncd/flow/pyramid.py
      - ncd/flow/settings.py
      - ncd/open_set/params.py
      - ncd/open_world/params.py
      - ncd/pipeline/check.py
      - ncd/pipeline/cluster.py
      - ncd/pipeline/code.py
      - ncd/pipeline/csv_files.py
      - ncd/pipeline/documents.py
      - ncd/pipeline/edits.py
      - ncd/pipeline/locks.py
      - ncd/pipeline/parallel.py
      - ncd/pipeline/params_file.py
      - ncd/pipeline/paths.py
      - ncd/pipeline/stage.py
      - ncd/pipeline/store.py
      - ncd/prediction/verdict.py
      - ncd/runtime.py
      - ncd/section.py
      - ncd/shards/params.py
      - ncd/training/params.py
      - ncd/video/params.py
      - ncd/video/process.py
      - ncd/video/timeline.py
    outs: [data/scan]

  split:
    cmd: python -m stages.split
    params: [split]
    deps:
      - data/scan/annotations.json
      - stages/split.py
      - ncd/__init__.py
      - ncd/datasets/annotations.py
      - ncd/datasets/holdout.py
      - ncd/datasets/params.py
      - ncd/datasets/roles.py
      - ncd/datasets/spelling.py
      - ncd/datasets/split.py
      - ncd/datasets/ties.py
      - ncd/errors.py
      - ncd/pipeline/documents.py
      - ncd/pipeline/edits.py
      - ncd/pipeline/params_file.py
      - ncd/pipeline/paths.py
      - ncd/pipeline/stage.py
      - ncd/section.py
    outs: [data/split]

  decode:
    cmd: python -m stages.decode
    params: [decode]
    deps:
      - data/scan/media.json
      - stages/decode.py
      - ncd/__init__.py
      - ncd/datasets/media.py
      - ncd/datasets/params.py
      - ncd/errors.py
      - ncd/pipeline/cluster.py
      - ncd/pipeline/code.py
      - ncd/pipeline/documents.py
      - ncd/pipeline/edits.py
      - ncd/pipeline/locks.py
      - ncd/pipeline/parallel.py
      - ncd/pipeline/params_file.py
      - ncd/pipeline/paths.py
      - ncd/pipeline/stage.py
      - ncd/pipeline/store.py
      - ncd/runtime.py
      - ncd/section.py
      - ncd/shards/images.py
      - ncd/shards/members.py
      - ncd/video
    outs: [data/decode]

  flow:
    cmd: python -m stages.flow
    params: [flow]
    deps:
      - data/scan/media.json
      - data/decode/samplings.json
      - stages/flow.py
      - ncd/__init__.py
      - ncd/datasets/media.py
      - ncd/datasets/params.py
      - ncd/errors.py
      - ncd/flow
      - ncd/pipeline/cluster.py
      - ncd/pipeline/code.py
      - ncd/pipeline/documents.py
      - ncd/pipeline/edits.py
      - ncd/pipeline/locks.py
      - ncd/pipeline/parallel.py
      - ncd/pipeline/params_file.py
      - ncd/pipeline/paths.py
      - ncd/pipeline/stage.py
      - ncd/pipeline/store.py
      - ncd/runtime.py
      - ncd/section.py
      - ncd/shards/images.py
      - ncd/shards/members.py
      - ncd/video
    outs: [data/flow]

  shard:
    cmd: python -m stages.shard
    params: [shard]
    deps:
      - data/scan/media.json
      - data/decode/clips
      - data/flow/clips
      - stages/shard.py
      - ncd/__init__.py
      - ncd/datasets/media.py
      - ncd/errors.py
      - ncd/pipeline/documents.py
      - ncd/pipeline/edits.py
      - ncd/pipeline/params_file.py
      - ncd/pipeline/paths.py
      - ncd/pipeline/stage.py
      - ncd/section.py
      - ncd/shards/members.py
      - ncd/shards/params.py
      - ncd/shards/writer.py
    outs: [data/shards]

  audit:
    cmd: python -m stages.audit
    deps:
      - data/scan/media.json
      - data/split/split.json
      - data/shards
      - stages/audit.py
      - ncd/__init__.py
      - ncd/audit
      - ncd/datasets/media.py
      - ncd/datasets/roles.py
      - ncd/errors.py
      - ncd/pipeline/cluster.py
      - ncd/pipeline/code.py
      - ncd/pipeline/csv_files.py
      - ncd/pipeline/documents.py
      - ncd/pipeline/edits.py
      - ncd/pipeline/locks.py
      - ncd/pipeline/parallel.py
      - ncd/pipeline/params_file.py
      - ncd/pipeline/paths.py
      - ncd/pipeline/stage.py
      - ncd/pipeline/store.py
      - ncd/runtime.py
      - ncd/section.py
      - ncd/shards/images.py
      - ncd/shards/members.py
      - ncd/shards/reader.py
    outs: [data/audit]
    metrics:
      - metrics/audit.json: {cache: false}

  embed:
    cmd: python -m stages.embed
    params: [model, embed]
    deps:
      - data/scan/weights.json
      - data/shards
      - ncd/backbones/${model.backbone}.py
      - stages/embed.py
      - ncd/__init__.py
      - ncd/backbones/base.py
      - ncd/backbones/checkpoint.py
      - ncd/backbones/convolutions.py
      - ncd/backbones/params.py
      - ncd/backbones/pooling.py
      - ncd/backbones/refusal.py
      - ncd/backbones/timm_encoder.py
      - ncd/backbones/weights.py
      - ncd/errors.py
      - ncd/features/actor.py
      - ncd/features/embed.py
      - ncd/features/extractor.py
      - ncd/features/motion.py
      - ncd/features/params.py
      - ncd/features/streams.py
      - ncd/features/table.py
      - ncd/hardware.py
      - ncd/pipeline/arrays.py
      - ncd/pipeline/cluster.py
      - ncd/pipeline/code.py
      - ncd/pipeline/documents.py
      - ncd/pipeline/edits.py
      - ncd/pipeline/locks.py
      - ncd/pipeline/parallel.py
      - ncd/pipeline/params_file.py
      - ncd/pipeline/paths.py
      - ncd/pipeline/stage.py
      - ncd/pipeline/store.py
      - ncd/runtime.py
      - ncd/section.py
      - ncd/shards/cutting.py
      - ncd/shards/framing.py
      - ncd/shards/images.py
      - ncd/shards/members.py
      - ncd/shards/reader.py
    outs: [data/embed]

  discover:
    matrix:
      method: ${discovery.methods}
    cmd: python -m stages.discover ${item.method}
    params: [model, features, train, discovery.clusters]
    deps:
      - data/scan/settings/${item.method}.json
      - data/scan/weights.json
      - data/split/split.json
      - data/shards/index.json
      - data/embed
      - ncd/discovery/${item.method}.py
      - ncd/backbones/${model.backbone}.py
      - stages/discover.py
      - ncd/__init__.py
      - ncd/backbones/base.py
      - ncd/backbones/checkpoint.py
      - ncd/backbones/convolutions.py
      - ncd/backbones/params.py
      - ncd/backbones/pooling.py
      - ncd/backbones/refusal.py
      - ncd/backbones/timm_encoder.py
      - ncd/backbones/weights.py
      - ncd/datasets/roles.py
      - ncd/discovery/losses.py
      - ncd/discovery/network.py
      - ncd/discovery/params.py
      - ncd/discovery/run.py
      - ncd/discovery/self_labelling.py
      - ncd/discovery/views.py
      - ncd/errors.py
      - ncd/evaluation/results.py
      - ncd/features/motion.py
      - ncd/features/params.py
      - ncd/features/space.py
      - ncd/features/streams.py
      - ncd/features/table.py
      - ncd/hardware.py
      - ncd/pipeline/arrays.py
      - ncd/pipeline/cluster.py
      - ncd/pipeline/code.py
      - ncd/pipeline/documents.py
      - ncd/pipeline/edits.py
      - ncd/pipeline/locks.py
      - ncd/pipeline/parallel.py
      - ncd/pipeline/params_file.py
      - ncd/pipeline/paths.py
      - ncd/pipeline/prune.py
      - ncd/pipeline/stage.py
      - ncd/pipeline/store.py
      - ncd/runtime.py
      - ncd/section.py
      - ncd/shards/cutting.py
      - ncd/shards/framing.py
      - ncd/shards/images.py
      - ncd/shards/loader.py
      - ncd/shards/members.py
      - ncd/shards/reader.py
      - ncd/training/cached.py
      - ncd/training/checkpoints.py
      - ncd/training/clips.py
      - ncd/training/clustering.py
      - ncd/training/data.py
      - ncd/training/global_batch.py
      - ncd/training/loop.py
      - ncd/training/method.py
      - ncd/training/params.py
      - ncd/training/processes.py
      - ncd/training/ridge.py
      - ncd/training/saved.py
      - ncd/training/setup.py
      - ncd/training/statistics.py
      - ncd/training/takes.py
    outs: ["data/methods/discovery/${item.method}"]

  open_set:
    matrix:
      method: ${open_set.methods}
    cmd: python -m stages.open_set ${item.method}
    params: [model, features, train, rejection, stream]
    deps:
      - data/scan/settings/${item.method}.json
      - data/scan/weights.json
      - data/split/split.json
      - data/split/training_truth.json
      - data/shards/index.json
      - data/embed
      - ncd/open_set/${item.method}.py
      - ncd/backbones/${model.backbone}.py
      - stages/open_set.py
      - ncd/__init__.py
      - ncd/backbones/base.py
      - ncd/backbones/checkpoint.py
      - ncd/backbones/convolutions.py
      - ncd/backbones/params.py
      - ncd/backbones/pooling.py
      - ncd/backbones/refusal.py
      - ncd/backbones/timm_encoder.py
      - ncd/backbones/weights.py
      - ncd/datasets/roles.py
      - ncd/errors.py
      - ncd/evaluation/results.py
      - ncd/features/motion.py
      - ncd/features/params.py
      - ncd/features/space.py
      - ncd/features/streams.py
      - ncd/features/table.py
      - ncd/hardware.py
      - ncd/open_set/classifier.py
      - ncd/open_set/detector.py
      - ncd/open_set/means.py
      - ncd/open_set/oracle.py
      - ncd/open_set/params.py
      - ncd/open_set/run.py
      - ncd/open_set/triplet.py
      - ncd/open_world/grouping.py
      - ncd/open_world/params.py
      - ncd/pipeline/arrays.py
      - ncd/pipeline/cluster.py
      - ncd/pipeline/code.py
      - ncd/pipeline/documents.py
      - ncd/pipeline/edits.py
      - ncd/pipeline/locks.py
      - ncd/pipeline/parallel.py
      - ncd/pipeline/params_file.py
      - ncd/pipeline/paths.py
      - ncd/pipeline/prune.py
      - ncd/pipeline/stage.py
      - ncd/pipeline/store.py
      - ncd/runtime.py
      - ncd/section.py
      - ncd/shards/cutting.py
      - ncd/shards/framing.py
      - ncd/shards/images.py
      - ncd/shards/loader.py
      - ncd/shards/members.py
      - ncd/shards/reader.py
      - ncd/training/cached.py
      - ncd/training/calibration.py
      - ncd/training/checkpoints.py
      - ncd/training/clips.py
      - ncd/training/clustering.py
      - ncd/training/data.py
      - ncd/training/global_batch.py
      - ncd/training/loop.py
      - ncd/training/method.py
      - ncd/training/params.py
      - ncd/training/processes.py
      - ncd/training/saved.py
      - ncd/training/setup.py
      - ncd/training/statistics.py
      - ncd/training/takes.py
    outs: ["data/methods/open_set/${item.method}"]

  open_world:
    cmd: python -m stages.open_world
    params: [decode, flow, model, embed, features, train, rejection, grouping, open_world]
    deps:
      - data/scan/answers.json
      - data/scan/weights.json
      - data/split/split.json
      - data/split/training_truth.json
      - data/shards/index.json
      - data/embed
      - ncd/backbones/${model.backbone}.py
      - stages/open_world.py
      - ncd/__init__.py
      - ncd/backbones/base.py
      - ncd/backbones/checkpoint.py
      - ncd/backbones/convolutions.py
      - ncd/backbones/params.py
      - ncd/backbones/pooling.py
      - ncd/backbones/refusal.py
      - ncd/backbones/timm_encoder.py
      - ncd/backbones/weights.py
      - ncd/datasets/roles.py
      - ncd/errors.py
      - ncd/evaluation/results.py
      - ncd/evaluation/tsne.py
      - ncd/features/motion.py
      - ncd/features/params.py
      - ncd/features/space.py
      - ncd/features/streams.py
      - ncd/features/table.py
      - ncd/hardware.py
      - ncd/open_set/oracle.py
      - ncd/open_set/params.py
      - ncd/open_world
      - ncd/pipeline/arrays.py
      - ncd/pipeline/cluster.py
      - ncd/pipeline/code.py
      - ncd/pipeline/documents.py
      - ncd/pipeline/edits.py
      - ncd/pipeline/locks.py
      - ncd/pipeline/parallel.py
      - ncd/pipeline/params_file.py
      - ncd/pipeline/paths.py
      - ncd/pipeline/prune.py
      - ncd/pipeline/stage.py
      - ncd/pipeline/store.py
      - ncd/runtime.py
      - ncd/section.py
      - ncd/shards/cutting.py
      - ncd/shards/framing.py
      - ncd/shards/images.py
      - ncd/shards/loader.py
      - ncd/shards/members.py
      - ncd/shards/reader.py
      - ncd/training
    outs: [data/methods/open_world]

  evaluate:
    cmd: python -m stages.evaluate
    params: [discovery.methods, open_set.methods]
    deps:
      - data/decode/bad_clips.json
      - data/split
      - data/methods
      - stages/evaluate.py
      - ncd/__init__.py
      - ncd/datasets/roles.py
      - ncd/discovery/params.py
      - ncd/errors.py
      - ncd/evaluation
      - ncd/open_set/params.py
      - ncd/pipeline/arrays.py
      - ncd/pipeline/documents.py
      - ncd/pipeline/edits.py
      - ncd/pipeline/params_file.py
      - ncd/pipeline/paths.py
      - ncd/pipeline/stage.py
      - ncd/section.py
    outs:
      - metrics/plots: {cache: false}
    metrics:
      - metrics/data.json: {cache: false}
      - metrics/discovery.json: {cache: false}
      - metrics/open_set.json: {cache: false}
      - metrics/open_world.json: {cache: false}

  report:
    cmd: python -m stages.report
    params: [data.labels]
    deps:
      - data/scan/media.json
      - data/scan/answers.json
      - data/decode/bad_clips.json
      - data/split
      - data/shards/index.json
      - data/methods/open_world
      - metrics/discovery.json
      - metrics/open_set.json
      - metrics/open_world.json
      - metrics/plots
      - stages/report.py
      - ncd/__init__.py
      - ncd/datasets/media.py
      - ncd/datasets/params.py
      - ncd/datasets/roles.py
      - ncd/errors.py
      - ncd/evaluation/results.py
      - ncd/open_world/found.py
      - ncd/open_world/params.py
      - ncd/pipeline/arrays.py
      - ncd/pipeline/cluster.py
      - ncd/pipeline/code.py
      - ncd/pipeline/csv_files.py
      - ncd/pipeline/documents.py
      - ncd/pipeline/edits.py
      - ncd/pipeline/locks.py
      - ncd/pipeline/parallel.py
      - ncd/pipeline/params_file.py
      - ncd/pipeline/paths.py
      - ncd/pipeline/stage.py
      - ncd/pipeline/store.py
      - ncd/report
      - ncd/runtime.py
      - ncd/section.py
      - ncd/shards/images.py
      - ncd/shards/members.py
      - ncd/shards/reader.py
    outs: [data/report]

plots:
  - metrics/plots/losses.json: {title: Training losses, template: metrics/templates/losses.json, x: epoch, y: value}
  - metrics/plots/tsne.json: {title: t-SNE of the held-out clips, template: metrics/templates/map.json, x: x, y: y}
  - metrics/plots/discovery_confusion.json: {title: Discovery, template: metrics/templates/confusion.json, x: predicted, y: actual}
  - metrics/plots/open_set_confusion.json: {title: After learning the new classes, template: metrics/templates/confusion.json, x: predicted, y: actual}
  - metrics/plots/open_set_curve.json: {title: Open-set classification, template: metrics/templates/curve.json, x: unknown_accepted, y: known_correct}
