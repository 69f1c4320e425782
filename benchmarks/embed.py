"""Times X-CLIP as `embed` runs it against a float32 loop over single clips, and compares their features.

python -m benchmarks.embed [SHARDS_FOLDER [ANNOTATIONS_FILE]]
"""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import NearestCentroid
from sklearn.preprocessing import normalize

from benchmarks.machine import save
from ncd.core.device import precision_name, torch_device
from ncd.core.machine import workers
from ncd.core.parallel import map_batches
from ncd.datasets.clips import read_annotations
from ncd.errors import NcdError, one_line_errors
from ncd.features.embed import CLIPS_PER_BATCH, one_thread_per_worker
from ncd.features.extractor import Extractor
from ncd.features.settings import EmbedParams, ModelParams, Recipe
from ncd.video.shards import Shards
from ncd.workflow.paths import ANNOTATIONS, SHARDS

SMALL_CLIPS = 2
CLIPS_A_CLASS = 4
MODEL = ModelParams()
EMBED = EmbedParams(variants=2, motion=False)


def ours(extractor: Extractor, shards: Shards, keys: Sequence[str]) -> np.ndarray:
    def compute(batch: Sequence[str]) -> list[np.ndarray]:
        return list(extractor([shards[key] for key in batch]))

    with one_thread_per_worker():
        return np.stack(list(map_batches(compute, keys, CLIPS_PER_BATCH[torch_device().type])))


def plain(extractor: Extractor, shards: Shards, keys: Sequence[str]) -> np.ndarray:
    """transformers' unchanged model on the same framings, with torch spreading each product over the cores."""
    torch.set_num_threads(workers())
    return np.concatenate([extractor([shards[key]]) for key in keys])


def labelled_clips(shards: Shards, annotations: Path, count: int) -> dict[str, str]:
    """The labels of `count` clips by key, a few from each class."""
    classes, stored = defaultdict(list), set(shards.keys)
    for clip in read_annotations(annotations):
        if clip.label and clip.key in stored:
            classes[clip.label].append(clip.key)
    chosen = [(key, label) for label in sorted(classes) for key in sorted(classes[label])[:CLIPS_A_CLASS]]
    if len(chosen) < count:
        raise NcdError(f"{annotations} must label {count} of the shards' clips, counting {CLIPS_A_CLASS} a class")
    return dict(chosen[:count])


def agreement(fast: np.ndarray, exact: np.ndarray, labels: Sequence[str]) -> dict[str, float]:
    """Features `[clips, variants, width]` are centred first, since what all clips share would flatter the cosine."""
    centre = exact.mean(axis=(0, 1), dtype=np.float64)
    units = [normalize((features - centre).mean(axis=1)) for features in (fast, exact)]
    cosines = (units[0] * units[1]).sum(axis=1)
    guesses = [cross_val_predict(NearestCentroid(), unit, np.array(labels), cv=LeaveOneOut()) for unit in units]
    figures = {
        "mean_cosine": cosines.mean(),
        "min_cosine": cosines.min(),
        "class_mean_agreement": (guesses[0] == guesses[1]).mean(),
        "ours_accuracy": (guesses[0] == labels).mean(),
        "plain_accuracy": (guesses[1] == labels).mean(),
    }
    return {name: round(float(figure), 5) for name, figure in figures.items()}


def main(arguments: Sequence[str]) -> None:
    shards = Shards(Path(arguments[0]) if arguments else SHARDS)
    labels = labelled_clips(shards, Path(arguments[1]) if arguments[1:] else ANNOTATIONS, 10 * SMALL_CLIPS)
    device = torch_device()
    extractors = {
        ours: Extractor(Recipe(model=MODEL, embed=EMBED), device, precision_name(device)),
        plain: Extractor(Recipe(model=MODEL, embed=EMBED), device, "float32"),
    }
    for embed, extractor in extractors.items():
        embed(extractor, shards, shards.keys[:1])
    runs, features = [], {}
    for count in (SMALL_CLIPS, 10 * SMALL_CLIPS):
        seconds = {}
        for embed, extractor in extractors.items():
            started = time.perf_counter()
            features[embed] = embed(extractor, shards, list(labels)[:count])
            seconds[embed] = time.perf_counter() - started
        runs.append(
            {
                "clips": count,
                "ours_seconds": round(seconds[ours], 2),
                "plain_seconds": round(seconds[plain], 2),
                "speedup": round(seconds[plain] / seconds[ours], 2),
            }
        )
    figures = {
        "workers": workers(),
        "precision": precision_name(device),
        "framings_a_clip": EMBED.variants,
        "runs": runs,
        **agreement(features[ours], features[plain], list(labels.values())),
    }
    print(json.dumps(figures, indent=2))
    save("embed", figures)


if __name__ == "__main__":
    with one_line_errors():
        main(sys.argv[1:])
