title: Every method on ucf10, over five choices of novel classes
notes: Ten exercise classes of UCF101, on its official split 1. These are not UCF101 results.
seeds: 1
settings:
  split.repeats: 1
  split.fold: 1
  discovery.methods: [consensus, nev_ncd, kmeans, spectral, simgcd, uno, uno_single, supcon, contrastive, supervised]
  open_set.methods: [margin, podn, odn, openmax, class_mean, neighbours, max_softmax, max_logit, energy, closed_set]
rows:
  - {}                        # one for each method above
  - {method: open_world}
repeats:
  - split.novel: [BodyWeightSquats, HandstandPushups, HandstandWalking, JumpingJack, TrampolineJumping]
  - split.novel: [BodyWeightSquats, JumpRope, JumpingJack, PushUps, WallPushups]
  - split.novel: [HandstandPushups, HandstandWalking, JumpRope, PullUps, PushUps]
  - split.novel: [HandstandPushups, JumpingJack, PullUps, PushUps, TrampolineJumping]
  - split.novel: [HandstandPushups, JumpRope, Lunges, TrampolineJumping, WallPushups]
