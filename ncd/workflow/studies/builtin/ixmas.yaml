title: Every method on ixmas, over five choices of novel classes
notes: Six classes of IXMAS. The subjects alba, amel and andreas are the test set.
seeds: 1
settings:
  split.repeats: 1
  split.test_groups: [alba, amel, andreas]
  discovery.methods: [consensus, nev_ncd, kmeans, spectral, simgcd, uno, uno_single, supcon, contrastive, supervised]
  open_set.methods: [margin, podn, odn, openmax, class_mean, neighbours, max_softmax, max_logit, energy, closed_set]
rows:
  - {}                        # one for each method above
  - {method: open_world}
repeats:
  - split.novel: [check-watch, kick, walk]
  - split.novel: [get-up, point, sit-down]
  - split.novel: [check-watch, get-up, point]
  - split.novel: [kick, sit-down, walk]
  - split.novel: [get-up, kick, point]
