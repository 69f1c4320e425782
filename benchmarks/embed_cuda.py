"""Checks `embed` on a GPU against the CPU and times it, with an X-CLIP of random weights and the project's shards.

python -m benchmarks.embed_cuda [CLIPS]
"""

import json
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from transformers import XCLIPConfig, XCLIPModel

from benchmarks.machine import save
from ncd.core.device import torch_device
from ncd.core.machine import workers
from ncd.errors import NcdError, one_line_errors
from ncd.features.embed import embed_clips
from ncd.features.extractor import Extractor
from ncd.features.settings import Recipe
from ncd.video.shards import Shards
from ncd.workflow.paths import SHARDS

CHECKED_CLIPS = 4
# Of a stream's length. bfloat16 keeps 8 bits, and the spread between a clip's frames is a difference of such numbers.
TOLERANCE = 0.1


@dataclass(frozen=True)
class Cycled:
    """The shards' clips over and over, under names that the store has not seen."""

    shards: Shards
    keys: list[str]

    def checksum(self, key: str) -> str:
        return key

    def members(self, key: str) -> bytes:
        return self.shards.members(self.shards.keys[int(key) % len(self.shards.keys)])


def main(count: int, folder: Path) -> None:
    XCLIPModel(XCLIPConfig()).save_pretrained(folder / "weights")
    shards, recipe = Shards(SHARDS), Recipe().changed({"model": {"weights": str(folder / "weights")}})
    keys = [str(number) for number in range(CHECKED_CLIPS + count)]
    ours = embed_clips(Cycled(shards, keys[:CHECKED_CLIPS]), recipe, folder)[0]
    started = time.perf_counter()
    embed_clips(Cycled(shards, keys[CHECKED_CLIPS:]), recipe, folder)
    seconds = time.perf_counter() - started

    exact = Extractor(recipe, torch.device("cpu"), "float32")([shards[key] for key in shards.keys[:CHECKED_CLIPS]])
    edges = np.cumsum([stream.width for stream in ours.streams])[:-1]
    parts = (np.split(values.astype(float), edges, axis=2) for values in (ours.values, exact))
    errors = {
        stream.name: round(float(np.linalg.norm(part - truth) / np.linalg.norm(truth)), 4)
        for stream, part, truth in zip(ours.streams, *parts, strict=True)
    }
    figures = {"clips": count, "workers": workers(), "clips_a_second": round(count / seconds, 1), "errors": errors}
    if torch_device().type == "cuda":
        figures["peak_gib"] = round(torch.cuda.max_memory_allocated() / 2**30, 2)
    print(json.dumps(ours.backend | figures, indent=2))
    if not max(errors.values()) <= TOLERANCE:
        raise NcdError("the features differ from the CPU's in float32")
    save("embed_cuda", ours.backend | figures)


if __name__ == "__main__":
    with one_line_errors(), tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 1024, Path(scratch))
