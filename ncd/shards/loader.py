"""Batches of clips for training, decoded on all cores."""

from collections.abc import Sequence

import numpy as np

from ncd.pipeline.parallel import map_batches
from ncd.shards.cutting import ClipFormat, cut_clip
from ncd.shards.framing import Framing, random_framing
from ncd.shards.reader import Shards


def load_batch(shards: Shards, keys: Sequence[str], clip_format: ClipFormat, seeds: Sequence[int] | None) -> np.ndarray:
    """uint8 `[len(keys), *clip_format.shape]`: augmented from each clip's seed, or else the whole frame."""
    batch = np.empty((len(keys), *clip_format.shape), np.uint8)

    def fill(rows: Sequence[int]) -> Sequence[int]:
        for row in rows:
            clip = shards[keys[row]]
            framing = Framing()
            if seeds is not None:
                generator = np.random.default_rng(seeds[row])
                framing = random_framing(clip.aspect, generator, clip_format.corner_crops)
            cut_clip(clip, framing, clip_format, batch[row])
        return rows

    for _ in map_batches(fill, range(len(keys)), len(keys)):
        pass
    return batch
