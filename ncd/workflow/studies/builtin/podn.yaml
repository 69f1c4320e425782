title: Detecting unknown classes and learning them (P-ODN, Tables 1 to 3, Figs. 8 to 11)
notes: >
  Table 1 is `unknown_labels_per_class`; `labels_per_class` also counts questions about known clips. Table 2 is
  `f_score`, and the closed set's is that of rejecting everything. Table 3 is `top1`. In the paper, P-ODN's F-score
  is 2.11 / 7.24 / 2.85 / 3.66 points above ODN's, and its top-1 is 0.3 / 2.42 / 2.57 / 3.08 above ODN's and
  10.21 / 11.2 / 6.63 / 4.51 above the closed set's.
seeds: 1
metrics: [auroc, f_score, top1, top1_old, top1_new, unknown_labels_per_class, labels_per_class]
figures: [prototype_heat_map, prototype_tsne, new_class_mixtures, known_and_unknown]
paper_data: UCF11 / UCF50 / UCF101 / HMDB51, two-stream TSN
rows:
  - {name: P-ODN, method: podn, paper: {unknown_labels_per_class: 7 / 5.4 / 5.2 / 5}}
  - {name: P-ODN without radiuses, method: podn, settings: {podn.radius_weight: 0}}
  - {name: "P-ODN, eq. 12 as printed", method: podn, settings: {podn.new_column: divided_by_n}}
  - {name: "P-ODN, classifying by logits", method: podn, settings: {podn.classify_by: logits}}
  - {name: ODN, method: odn}
  - {name: OSDN (OpenMax), method: openmax}
  - {name: Closed set, method: closed_set}
  - {name: Nearest class mean, method: class_mean}
  - {name: Margin (ours), method: margin}
  - {name: "Margin, having seen the unknown classes unlabelled", method: margin, settings: {split.detectors_see_novel: true}}
