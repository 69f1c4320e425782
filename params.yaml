# Every setting of the pipeline. docs/pipeline.md explains each one.

demo:
  seed: 0
  subjects: 8                 # 30 clips each
  width: 192
  height: 144
  recordings: 6               # uncut videos, with idle time and a rare fall
  recording_seconds: 60

data:
  root: data/demo             # class folders, a public dataset as it ships, or a folder with a clips.csv
  labels: labels.csv          # the names you give to discovered clusters; no stage writes it
  recordings: auto            # steps: long videos get a model of timelines; clips: they are cut into clips
  max_unlabelled_seconds: 15.0  # a longer video is a recording
  window_seconds: 3.0         # of the clips that unlabelled recordings are cut into, if they are

split:
  novel: 3                    # classes to hide: a count or a list of names; 0 for your own footage
  seed: 0                     # chooses the hidden classes when novel is a count
  repeats: null               # runs, each with the next split.seed and train.seed; null is 16, or fewer for many clips
  evaluate_on: test           # or validation, which holds out training groups and leaves the test clips alone
  fold: 1
  test_share: 0.3
  validation_share: 0.3
  test_groups: []
  labelled_views: null        # null for all, a list of views, or a list for each class
  unlabelled_views: null
  novel_ratio: null           # thins the hidden classes' training clips: 1 balances them, 5 gives 5:1
  mixed_pool_share: 0.5       # of the training groups, unlabelled when the open-world loop is benchmarked
  detectors_see_novel: false  # true gives open-set methods the hidden classes' training clips, unlabelled

decode:
  snippets: 8
  snippet_frames: 5
  step_seconds: 0.07
  every_frame: false
  short_side: 224             # frames are shrunk to this, never enlarged
  jpeg_quality: 90
  max_bad_share: 0.05

flow:
  short_side: 112
  jpeg_quality: 90
  tvl1:                       # OpenCV's defaults
    tau: 0.25
    lambda: 0.15
    theta: 0.3
    scales: 5
    scale_step: 0.8
    warps: 5
    epsilon: 0.01
    outer_iterations: 10
    inner_iterations: 30
    median: 5

shard:
  max_megabytes: 256

model:
  backbone: xclip             # xclip, vjepa2, dinov2, timm, tsn, r2plus1d, slowfast or p3d
  weights: null               # a hub name[@revision], a folder, a file or kinetics; null here and below: the backbone's choice
  frozen: null
  frames: null
  size: null
  flow_channels: false        # r2plus1d from scratch also sees the flow, and learns from far fewer clips

embed:
  version: 2                  # 1 gives the features of ncd 0.1, with variants: 3
  variants: 1                 # framings cached for each clip; each costs a pass of the backbone
  motion: true                # the flow stream beside a frozen backbone
  ignore_overlays: true       # a burnt-in clock or ticker is no motion
  mirror_invariant: true      # false tells left from right

features:
  dimensions: 256
  motion_weight: 1.0
  whitening: 0.6
  between_views: 0.6

train:
  seed: 0
  epochs: 40
  steps_per_epoch: null
  batch_size: 48
  chunk_size: null            # clips through a backbone at once, if a whole batch does not fit in memory
  optimizer: adamw
  learning_rate: 0.001
  backbone_learning_rate: null  # null suits the backbone: 0.001 from scratch, less if it is pretrained
  weight_decay: 0.05
  decay: cosine

discovery:
  methods: [consensus, nev_ncd, kmeans]
  clusters: null              # null: as many as split.novel hides

network:                      # of NEV-NCD and the methods it is compared with
  embedding_width: 1000
  unlabelled_per_class: 10
  restarts: 32                # of the novel outputs; the lowest training loss goes on. 0 is one random start
  cluster_start_epochs: 0     # above 0, they start from k-means instead
  warmup_epochs: 10           # on the labels, before a backbone that trains end to end has either start

loss:                         # each weight multiplies the schedule of eq. 12 or 13
  lambda_ce: 1.0
  lambda_cl: 1.0
  lambda_nl: 1.0
  lambda_h: 1.0
  lambda_var: 1.0
  lambda_mse: 1.0
  schedule: paper             # or constant
  temperature: 0.05
  sharpening: 0.1
  negatives: null             # null: all that the batch holds
  variance_of: logits         # or probabilities, as eq. 8 is printed
  entropy_over: all           # or novel

views:                        # NEV-NCD's view invariance; to turn it on: 1.0, true and 10.0
  lambda_adversary: 0.0
  cross_view_positives: false
  whitening: 0.0              # reaches a frozen backbone's features, which the two losses above cannot

consensus:
  neighbours: 10
  rounds: 3

contrastive:                  # also SupCon
  temperature: 0.1
  pretraining_share: 0.5

uno:
  temperature: 0.1
  sinkhorn_epsilon: 0.05
  sinkhorn_iterations: 3
  heads: 4
  overclustering: 3
  pretraining_share: 0.25

simgcd:
  supervised_weight: 0.35
  mean_entropy_weight: 2.0

open_set:
  methods: [margin, podn]

rejection:
  false_reject_share: 0.1     # the share of known clips that a detector may wrongly reject
  calibration_folds: 4

stream:                       # the incremental phase
  clips_per_class: 10
  labels_to_add_class: 5

growth:                       # tuning a classifier after it gains a class
  steps: 100
  learning_rate: 0.01
  allometry_ratio: 30.0

podn:
  prototype_weight: 0.1       # w1
  radius_weight: 0.01         # w2
  omega: 10.0
  epsilon: 0.01               # of eq. 4, where the paper has 0.001
  warmup_share: 0.25
  reject_factor: null         # ε and ρ; null calibrates them to rejection.false_reject_share
  gap_factor: null
  new_column: weighted_mean   # or divided_by_n, as eq. 12 is printed
  classify_by: distances      # D, as in the paper, or logits

odn:                          # eq. 11
  alpha: 0.5
  beta: 0.5
  similar_classes: 2

openmax:
  tail_size: 5
  revised_classes: 10

neighbours:
  count: 5

margin:
  use_unlabelled: true

grouping:                     # of unlabelled clips into known classes and new clusters
  same_action_likeness: 0.4   # higher gives more clusters
  min_takes: 3

open_world:
  new_classes: null           # null estimates how many there are
  oracle_labels_per_class: 2.0
  suggestions: 12

steps:                        # the features of uncut recordings
  weights: null               # of DINOv2; null is the small one
  layers: 9
  patches: 8                  # along a side of the actor's crop

timeline:
  unknown_share: 0.06         # the share of labelled time that may wrongly be called unknown
  folds: 4
  questions: 16               # in each round
  seed: 0
