"""Times `load_batch` against a plain `webdataset` pipeline with PIL decoding and per-clip torchvision transforms.

python -m benchmarks.loader [SHARDS_FOLDER]
"""

import io
import json
import random
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import cv2
import torch
import webdataset
from PIL import Image
from torch.utils.data import DataLoader
from torchvision.transforms import v2

from benchmarks.machine import save
from ncd.core.machine import workers
from ncd.errors import one_line_errors
from ncd.features import framing
from ncd.features.framing import ClipFormat
from ncd.training.clips import load_batch
from ncd.video.shards import Shards
from ncd.workflow.paths import SHARDS

BATCH_SIZE = 16
SMALL_BATCHES_A_WORKER = 2
FORMATS = (ClipFormat(8, 32), ClipFormat(16, 112), ClipFormat(8, 224))


def our_batches(folder: Path, clip_format: ClipFormat) -> Iterator[torch.Tensor]:
    shards = Shards(folder)
    generator = random.Random(0)
    while True:
        keys = generator.choices(shards.keys, k=BATCH_SIZE)
        yield torch.from_numpy(load_batch(shards, keys, clip_format, [generator.getrandbits(63) for _ in keys]))


def plain_batches(folder: Path, clip_format: ClipFormat) -> Iterator[torch.Tensor]:
    """Workers keep no shuffle buffer, whose filling would count against the peer."""
    transform = v2.Compose(
        [
            v2.RandomResizedCrop(clip_format.size, scale=(framing.MIN_CROP_AREA_SHARE, 1)),
            v2.RandomHorizontalFlip(),
            v2.ColorJitter(brightness=framing.MAX_GAIN_CHANGE),
        ]
    )
    tars = [str(tar) for tar in sorted(folder.glob("*/*.tar"))]
    dataset = (
        webdataset.WebDataset(list(islice(cycle(tars), len(tars) * workers())), shardshuffle=False)
        .map(partial(plain_clip, frames=clip_format.frames, transform=transform))
        .repeat()
    )
    return iter(DataLoader(dataset, BATCH_SIZE, num_workers=workers()))


def plain_clip(sample: dict[str, Any], frames: int, transform: v2.Transform) -> torch.Tensor:
    names = [name for name in sample if name.startswith("frame_")]
    used = framing.Framing(phase=random.random()).positions(len(names), frames)
    images = [v2.functional.pil_to_tensor(Image.open(io.BytesIO(sample[names[at]]))) for at in used]
    # Channels last in memory is what torchvision resizes fastest.
    return transform(torch.stack(images).contiguous(memory_format=torch.channels_last)).permute(0, 2, 3, 1)


def clips_a_second(
    source: Callable[[Path, ClipFormat], Iterator[torch.Tensor]], folder: Path, clip_format: ClipFormat, count: int
) -> float:
    """The time to the first batch, which holds the start of any processes, is left out."""
    batches = source(folder, clip_format)
    assert next(batches).shape == (BATCH_SIZE, *clip_format.shape)
    started = time.perf_counter()
    clips = sum(len(batch) for batch in islice(batches, count))
    return round(clips / (time.perf_counter() - started), 1)


def main(arguments: Sequence[str]) -> None:
    folder = Path(arguments[0]) if arguments else SHARDS
    # Each worker of either loader has one thread.
    cv2.setNumThreads(0)
    torch.set_num_threads(1)
    shards = Shards(folder)
    runs = []
    for clip_format in FORMATS:
        for count in (SMALL_BATCHES_A_WORKER * workers(), 10 * SMALL_BATCHES_A_WORKER * workers()):
            ours, plain = (clips_a_second(each, folder, clip_format, count) for each in (our_batches, plain_batches))
            runs.append(
                {
                    "frames": clip_format.frames,
                    "size": clip_format.size,
                    "clips": count * BATCH_SIZE,
                    "ours_clips_a_second": ours,
                    "plain_clips_a_second": plain,
                    "speedup": round(ours / plain, 2),
                }
            )
            print(json.dumps(runs[-1]))
    stored_size = shards[shards.keys[0]].frame(0).shape[:2]
    save("loader", {"workers": workers(), "stored_frame_size": stored_size, "runs": runs})


if __name__ == "__main__":
    with one_line_errors():
        main(sys.argv[1:])
