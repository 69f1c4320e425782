title: View invariance on ixmas, with unlabelled clips from one camera
notes: Labelled training clips and test clips have all views.
seeds: 1
metrics: [silhouette, acr, acc]
settings:
  split.test_groups: [alba, amel, andreas]
  split.unlabelled_views: [cam1]
rows:
  - name: Without view invariance
    method: nev_ncd
    settings:
      {features.between_views: 0.0, views.lambda_adversary: 0.0, views.cross_view_positives: false, views.whitening: 0.0}
  - name: With view invariance
    method: nev_ncd
    settings: {views.lambda_adversary: 1.0, views.cross_view_positives: true, views.whitening: 10.0}
repeats:
  - split.novel: [check-watch, kick, walk]
  - split.novel: [get-up, point, sit-down]
  - split.novel: [check-watch, get-up, point]
  - split.novel: [kick, sit-down, walk]
  - split.novel: [get-up, kick, point]
