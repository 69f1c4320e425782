"""Made-up findings and shards to report on."""

from dataclasses import replace

import numpy as np
from ncd.review.inputs import ReportInputs

from ncd.evaluation.results import Results
from ncd.review.findings import Cluster, Findings, KnownClass, Point
from ncd.video.clip import Clip, encode_frame, pack
from ncd.video.media import Media


def key(component, rank):
    return f"{component:03x}_{rank:04x}"


def path(component, rank):
    return f"videos/{component}/{rank:04d}.mp4"


def row(component, rank, label):
    return [path(component, rank), label, key(component, rank)]


def make_inputs(known=("walk", "run"), clusters=(None, None), size=10, mapped=10, **fields):
    """Each known class and then each cluster, given by its name, is a component of `size` unlabelled clips."""
    count = len(known) + len(clusters)
    clips = [[key(component, rank) for rank in range(size)] for component in range(count)]
    random = np.random.default_rng(0)
    centres = random.uniform(-50, 50, (count, 2))
    findings = Findings(
        [KnownClass(name, 5, clips[at]) for at, name in enumerate(known)],
        [Cluster(name, clips[len(known) + at], known[0] if known else None, 0.25) for at, name in enumerate(clusters)],
        [keys[size // 2] for keys in clips[len(known) :]],
        [Point(k, *random.normal(centres[at], 3), at, False) for at in range(count) for k in clips[at][:mapped]],
    )
    media = {key(c, r): Media(key(c, r), path(c, r), None, None, "") for c in range(count) for r in range(size)}
    return ReportInputs(findings, media, **{"labels_file": "labels.csv", **fields})


def with_labels(inputs, rows):
    """As the scan reads a labels file of these `[path, label, key]` rows."""
    return replace(
        inputs,
        labels={key: label for _, label, key in rows if key in inputs.media},
        label_rows=[dict(zip(("path", "label", "key"), cells, strict=True)) for cells in rows],
    )


def with_truth(inputs, pairs, named_by_oracle=True):
    """With a held-out clip for each `(actual, predicted)`, as every method's result."""
    classes = sorted({predicted for _, predicted in pairs})
    keys = [f"ff_{at}" for at in range(len(pairs))]
    outputs = {"class": np.array([classes.index(predicted) for _, predicted in pairs])}
    cells = [{"method": "kmeans", "actual": a, "predicted": p, "clips": 1} for a, p in pairs]
    return replace(
        inputs,
        open_world=Results(keys, outputs, details={"final_classes": classes, "named_by_oracle": named_by_oracle}),
        truth={key: actual for key, (actual, _) in zip(keys, pairs, strict=True)},
        metrics={"open_world": {"top1": 0.75}, "discovery": {"kmeans": {"acc": 0.625}}, "open_set": {"podn": {}}},
        confusions={"discovery": cells},
    )


class OneClipShards:
    """Gives the same frames for every key."""

    def __init__(self, frames):
        files = {f"frame_{at:05d}.jpg": encode_frame(frame, 90) for at, frame in enumerate(frames)}
        self._clip = Clip(pack("0", files))

    def __getitem__(self, key):
        return self._clip


def brightening_frames():
    return [np.full((24, 32, 3), level, np.uint8) for level in (0, 80, 160, 240)]
