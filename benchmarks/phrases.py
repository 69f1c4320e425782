"""Precision at 10 of search by phrase, with a dataset's class names as the phrases, on its test clips.

python -m benchmarks.phrases DATASET
"""

import sys
from pathlib import Path

import numpy as np

import ncd
from benchmarks.machine import save
from ncd.datasets.clips import TEST
from ncd.datasets.layouts import list_clips
from ncd.features.phrases import PhraseSpace
from ncd.features.settings import ModelParams
from ncd.review.search import suggestion_scores


def main() -> None:
    root = Path(sys.argv[1])
    clips = [clip for clip in list_clips(root) if clip.label and clip.subsets[:1] == (TEST,)]
    space = PhraseSpace(ncd.embed([root / clip.path for clip in clips]), ModelParams())
    classes, labels = np.unique([str(clip.label) for clip in clips], return_inverse=True)
    names = space.encode([name.replace("_", " ") for name in classes])
    best = np.argsort(-names @ space.clips.T, axis=1)[:, :10]
    precisions = (labels[best] == np.arange(len(classes))[:, None]).mean(axis=1)
    suggested = suggestion_scores(space.clips, [np.flatnonzero(labels == at) for at in range(len(classes))], names)
    figures = {
        "clips": len(clips),
        "precision_at_10": round(precisions.mean(), 3),
        "by_chance": round(1 / len(classes), 3),
        "at_best": round(np.bincount(labels).clip(max=10).mean() / 10, 3),
        "classes_whose_own_name_is_suggested_first": int((suggested.argmax(axis=1) == np.arange(len(classes))).sum()),
        "by_class": dict(zip(classes.tolist(), precisions.tolist(), strict=True)),
    }
    print(save(f"phrases_{root.name}", figures).read_text())


if __name__ == "__main__":
    main()
