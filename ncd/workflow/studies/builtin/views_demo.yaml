title: View invariance on the demo, with unlabelled clips from one camera
notes: Labelled training clips and test clips have all views.
seeds: 1
metrics: [silhouette, acr, acc]
settings:
  split.unlabelled_views: [handheld]
rows:
  - name: Without view invariance
    method: nev_ncd
    settings:
      {features.between_views: 0.0, views.lambda_adversary: 0.0, views.cross_view_positives: false, views.whitening: 0.0}
  - name: With view invariance
    method: nev_ncd
    settings: {views.lambda_adversary: 1.0, views.cross_view_positives: true, views.whitening: 10.0}
