title: Views and view invariance (NEV-NCD, Tables 4 and 5)
notes: >
  L and U are the views of the labelled and the unlabelled training clips; testing uses all views. VI is view
  invariance. The demo's wide, handheld and overhead views are the paper's v0, v1 and v2.
seeds: 1
metrics: [silhouette, acr, acc]
paper_data: their in-house recordings, R(2+1)D
settings: {split.labelled_views: null, split.unlabelled_views: null}
rows:
  - name: L all, U all
    method: nev_ncd
    settings: &plain
      {features.between_views: 0.0, views.lambda_adversary: 0.0, views.cross_view_positives: false, views.whitening: 0.0}
    paper: {silhouette: 0.51, acr: 82.9, acc: 67.3}
  - name: L all, U all, VI
    method: nev_ncd
    settings: &invariant {views.lambda_adversary: 1.0, views.cross_view_positives: true, views.whitening: 10.0}
    paper: {silhouette: 0.56, acr: 83.3, acc: 67.5}
  - name: L all, U v1
    method: nev_ncd
    settings: {<<: *plain, split.unlabelled_views: [handheld]}
    paper: {silhouette: 0.38, acr: 83.2, acc: 49.3}
  - name: L all, U v1, VI
    method: nev_ncd
    settings: {<<: *invariant, split.unlabelled_views: [handheld]}
    paper: {silhouette: 0.51, acr: 83.1, acc: 62.8}
  - name: L v1, U all
    method: nev_ncd
    settings: {<<: *plain, split.labelled_views: [handheld]}
    paper: {silhouette: 0.31, acr: 53.5, acc: 62.1}
  - name: L v1, U all, VI
    method: nev_ncd
    settings: {<<: *invariant, split.labelled_views: [handheld]}
    paper: {silhouette: 0.45, acr: 76.3, acc: 66.7}
  - name: L and U v1 v2
    method: nev_ncd
    settings: {<<: *plain, split.labelled_views: [handheld, overhead], split.unlabelled_views: [handheld, overhead]}
    paper: {silhouette: 0.19, acr: 65.6, acc: 51.5}
  - name: L and U v1 v2, VI
    method: nev_ncd
    settings: {<<: *invariant, split.labelled_views: [handheld, overhead], split.unlabelled_views: [handheld, overhead]}
    paper: {silhouette: 0.36, acr: 71.2, acc: 56.7}
  - name: L and U v0 v1
    method: nev_ncd
    settings: {<<: *plain, split.labelled_views: [wide, handheld], split.unlabelled_views: [wide, handheld]}
    paper: {silhouette: 0.12, acr: 54.4, acc: 43.1}
  - name: L and U v0 v1, VI
    method: nev_ncd
    settings: {<<: *invariant, split.labelled_views: [wide, handheld], split.unlabelled_views: [wide, handheld]}
    paper: {silhouette: 0.23, acr: 61.8, acc: 47.6}
