title: View invariance on the demo, with unlabelled clips from one camera, over ten choices of novel classes
notes: Labelled training clips and test clips have all views.
seeds: 1
metrics: [silhouette, acr, acc]
settings:
  split.unlabelled_views: [handheld]
rows:
  - name: Without view invariance
    method: nev_ncd
    settings: {views.lambda_adversary: 0.0, views.cross_view_positives: false, views.whitening: 0.0}
  - name: With view invariance
    method: nev_ncd
    settings: {views.lambda_adversary: 1.0, views.cross_view_positives: true, views.whitening: 10.0}
repeats:
  - split.seed: 0
  - split.seed: 1
  - split.seed: 2
  - split.seed: 3
  - split.seed: 4
  - split.seed: 5
  - split.seed: 6
  - split.seed: 7
  - split.seed: 8
  - split.seed: 9
