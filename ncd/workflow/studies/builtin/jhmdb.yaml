title: Every method on jhmdb, over five choices of novel classes
notes: All 21 classes of J-HMDB (Jhuang et al. 2013), with the test clips that its clips.csv names.
seeds: 1
metrics: [acr, acc, acc_all, auroc, f_score, false_reject_share, top1, labels_per_class, classes_found]
settings:
  split.novel: 10
  split.repeats: 5
  discovery.methods: [consensus, nev_ncd, kmeans, spectral, simgcd, uno, uno_single, supcon, contrastive, supervised]
  open_set.methods: [margin, podn, odn, openmax, class_mean, neighbours, max_softmax, max_logit, energy, closed_set]
rows:
  - {}                        # one for each method above
  - {method: open_world}
  - {name: "nev_ncd, started from k-means", method: nev_ncd, settings: {network.cluster_start_epochs: 10}}
  - {name: "margin, having seen the unknown classes unlabelled", method: margin, settings: {split.detectors_see_novel: true}}
