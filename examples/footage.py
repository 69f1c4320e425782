"""From class folders and `unlabeled/` to clusters, names and a saved model: python footage.py FOLDER"""

import sys

import ncd

clips = ncd.embed(sys.argv[1])
model = ncd.OpenWorld().fit(clips, clips.labels)
for number, cluster in enumerate(model.clusters_):
    print(f"cluster {number}: {len(cluster.rows)} clips, such as {clips.paths[cluster.rows[0]]}")

# Watch those clips, and then write what they show in place of these names.
model.name_clusters({number: f"new action {number}" for number in range(len(model.clusters_))})
model.save("model.safetensors")

predictor = ncd.Predictor.load("model.safetensors")
for cluster in model.clusters_:
    print(predictor.predict(clips.paths[cluster.rows[0]]))
