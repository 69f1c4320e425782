# Each stage depends on its script and on the packages that decide its result. A test holds these to its imports.
stages:
  settings:
    cmd: python -m stages.settings
    params: [params.yaml: null]
    deps: [
      stages/settings.py, ncd/core, ncd/video, ncd/flow, ncd/datasets, ncd/features, ncd/training, ncd/methods,
      ncd/workflow/check.py, ncd/workflow/params.py
    ]
    outs: [data/settings]

  demo:
    cmd: [python -m stages.check, python -m stages.demo]
    params: [demo]
    deps: [stages/demo.py, ncd/core, ncd/datasets/demo]
    outs: [data/demo]

  # Always run, because DVC misses changes under a symlinked folder. Later stages depend on its content hashes.
  scan:
    cmd: python -m stages.scan
    always_changed: true
    params: [data]
    deps: [data/demo, stages/scan.py, ncd/core, ncd/video, ncd/datasets]
    outs: [data/scan]

  split:
    cmd: python -m stages.split
    params: [split]
    deps: [data/scan/annotations.json, stages/split.py, ncd/core, ncd/video, ncd/datasets]
    outs: [data/split]

  decode:
    cmd: python -m stages.decode
    params: [decode]
    deps: [data/scan/media.json, data/scan/retries.json, stages/decode.py, ncd/core, ncd/video, ncd/datasets]
    outs: [data/decode]

  flow:
    cmd: python -m stages.flow
    params: [flow]
    deps: [
      data/scan/media.json, data/decode/samplings.json,
      stages/flow.py, ncd/core, ncd/video, ncd/flow, ncd/datasets
    ]
    outs: [data/flow]

  shard:
    cmd: python -m stages.shard
    params: [shard]
    deps: [data/scan/media.json, data/decode/clips, data/flow/clips, stages/shard.py, ncd/core, ncd/video]
    outs: [data/shards]

  audit:
    cmd: python -m stages.audit
    deps: [data/scan/media.json, data/split/split.json, data/shards, stages/audit.py, ncd/core, ncd/video, ncd/datasets]
    outs: [data/audit]
    metrics: [metrics/audit.json: {cache: false}]

  embed:
    cmd: python -m stages.embed
    params: [decode, flow, model, embed]
    deps: [
      data/scan/weights.json, data/shards,
      stages/embed.py, ncd/core, ncd/video, ncd/flow, ncd/datasets, ncd/features
    ]
    outs: [data/embed]

  steps:
    cmd: python -m stages.steps
    params: [steps]
    deps: [
      data/scan/recordings/files.json, data/scan/recordings/retries.json, data/scan/recordings/weights.json,
      stages/steps.py, ncd/core, ncd/video, ncd/flow, ncd/datasets, ncd/features
    ]
    outs: [data/steps]

  timeline:
    cmd: python -m stages.timeline
    params: [timeline]
    deps: [
      data/scan/recordings/spans.json, data/steps, stages/timeline.py,
      ncd/core, ncd/video, ncd/flow, ncd/datasets, ncd/features, ncd/methods,
      ncd/evaluation/left_out.py, ncd/evaluation/results.py, ncd/evaluation/runs.py, ncd/evaluation/timelines.py,
      ncd/workflow/recordings.py
    ]
    outs: [data/methods/timeline]

  # A method's own settings reach DVC through data/settings, and the code of a user's method through data/scan.
  discover:
    matrix: {method: "${discovery.methods}"}
    cmd: python -m stages.discover ${item.method}
    params: [model, features, train]
    deps: [
      "data/settings/${item.method}.json", "data/scan/methods/${item.method}.json", data/scan/weights.json,
      data/split/split.json, data/shards/index.json, data/embed, stages/discover.py,
      ncd/core, ncd/video, ncd/flow, ncd/datasets, ncd/features, ncd/training, ncd/methods,
      ncd/evaluation/results.py, ncd/evaluation/tsne.py, ncd/review/findings.py,
      ncd/workflow/repeats.py, ncd/workflow/runs.py
    ]
    outs: ["data/methods/discovery/${item.method}"]

  open_set:
    matrix: {method: "${open_set.methods}"}
    cmd: python -m stages.open_set ${item.method}
    params: [model, features, train, rejection, stream]
    deps: [
      "data/settings/${item.method}.json", "data/scan/methods/${item.method}.json", data/scan/weights.json,
      data/split/split.json, data/split/training_truth.json, data/shards/index.json, data/embed, stages/open_set.py,
      ncd/core, ncd/video, ncd/flow, ncd/datasets, ncd/features, ncd/training, ncd/methods,
      ncd/evaluation/results.py, ncd/evaluation/tsne.py, ncd/review/findings.py,
      ncd/workflow/repeats.py, ncd/workflow/runs.py
    ]
    outs: ["data/methods/open_set/${item.method}"]

  open_world:
    cmd: python -m stages.open_world
    params: [decode, flow, model, embed, features, train, rejection, grouping, open_world]
    deps: [
      data/settings/open_world.json, data/scan/answers.json, data/scan/weights.json,
      data/split/split.json, data/split/training_truth.json, data/shards/index.json, data/embed, stages/open_world.py,
      data/methods/timeline, ncd/core, ncd/video, ncd/flow, ncd/datasets, ncd/features, ncd/training, ncd/methods,
      ncd/evaluation/results.py, ncd/evaluation/tsne.py, ncd/review/findings.py,
      ncd/workflow/repeats.py, ncd/workflow/runs.py
    ]
    outs: [data/methods/open_world]

  evaluate:
    cmd: python -m stages.evaluate
    params: [discovery.methods, open_set.methods]
    deps: [
      data/decode/bad_clips.json, data/split, data/methods,
      stages/evaluate.py, ncd/core, ncd/video, ncd/datasets, ncd/evaluation
    ]
    outs: [metrics/plots: {cache: false}]
    metrics:
      - metrics/data.json: {cache: false}
      - metrics/discovery.json: {cache: false}
      - metrics/open_set.json: {cache: false}
      - metrics/open_world.json: {cache: false}
      - metrics/timeline.json: {cache: false}

  report:
    cmd: python -m stages.report
    params: [data]
    deps: [
      data/scan/media.json, data/scan/answers.json, data/decode/bad_clips.json, data/split, data/shards/index.json,
      data/scan/recordings/annotations.json, data/steps/bad_recordings.json, data/methods/timeline,
      data/methods/open_world, metrics/discovery.json, metrics/open_set.json,
      metrics/open_world.json, metrics/plots, stages/report.py,
      ncd/core, ncd/video, ncd/flow, ncd/datasets, ncd/features, ncd/methods, ncd/evaluation, ncd/review,
      ncd/workflow/footage.py
    ]
    outs: [data/report]

plots:
  - metrics/plots/losses.json: {title: Training losses, template: metrics/templates/losses.json, x: epoch, y: value}
  - metrics/plots/tsne.json: {title: t-SNE of the held-out clips, template: metrics/templates/map.json, x: x, y: y}
  - metrics/plots/discovery_confusion.json: {title: Discovery, template: metrics/templates/confusion.json, x: predicted, y: actual}
  - metrics/plots/open_set_confusion.json: {title: After learning the new classes, template: metrics/templates/confusion.json, x: predicted, y: actual}
  - metrics/plots/open_set_curve.json: {title: Open-set classification, template: metrics/templates/curve.json, x: unknown_accepted, y: known_correct}
