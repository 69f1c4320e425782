"""CPU time from videos to the default features, against what a user would write: one float32 pass of X-CLIP.

python -m benchmarks.embed VIDEOS_FOLDER [CLIPS]

Both run on one core, in turns, with their weights loaded beforehand. ffmpeg's time counts.
"""

import json
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from transformers import XCLIPModel

import ncd
from benchmarks.machine import save
from ncd.errors import NcdError, one_line_errors
from ncd.features.backbones.base import IMAGENET_MEAN, IMAGENET_STD
from ncd.features.embed import one_thread_per_worker
from ncd.features.weights import DEFAULT_WEIGHTS, pretrained_folder

TURNS, FRAMES, SIZE = 2, 8, 224


@torch.inference_mode()
def plain_pass(vision: Any, video: Path) -> torch.Tensor:
    capture, frames = cv2.VideoCapture(str(video)), []
    while (read := capture.read())[0]:
        frames.append(read[1])
    chosen = [cv2.resize(frames[at], (SIZE, SIZE)) for at in np.linspace(0, len(frames) - 1, FRAMES).astype(int)]
    pixels = (np.stack(chosen)[..., ::-1] / 255 - IMAGENET_MEAN) / IMAGENET_STD
    return vision(pixel_values=torch.from_numpy(pixels).float().permute(0, 3, 1, 2)).pooler_output.mean(dim=0)


def cpu_seconds(work: Callable[[Sequence[Path]], object], videos: Sequence[Path]) -> float:
    before = sum(os.times()[:4])
    work(videos)
    return sum(os.times()[:4]) - before


def main(folder: Path, count: int, store: str) -> None:
    os.environ |= {"NCD_WORKERS": "1", "NCD_DEVICE": "cpu"}
    found = sorted(folder.rglob("*.mp4"))
    if len(found) <= count:
        raise NcdError(f"{folder} needs more than {count} .mp4 files")
    first, *videos = found[:: len(found) // (count + 1)][: count + 1]
    vision = XCLIPModel.from_pretrained(pretrained_folder(DEFAULT_WEIGHTS["xclip"])).vision_model
    ways: dict[str, Callable[[Sequence[Path]], object]] = {
        "ours": lambda some: ncd.embed(some, store=store),
        "plain": lambda some: [plain_pass(vision, video) for video in some],
    }
    with one_thread_per_worker():
        backend = ncd.embed([first], store=store).backend
        plain_pass(vision, first)
        turns = [[cpu_seconds(work, videos[turn::TURNS]) for work in ways.values()] for turn in range(TURNS)]
    seconds = dict(zip(ways, (np.sum(turns, axis=0) / count).round(3).tolist(), strict=True))
    figures = backend | {"clips": count, "cpu_seconds_a_clip": seconds}
    print(json.dumps(figures, indent=2))
    save(f"embed_{folder.name}", figures)


if __name__ == "__main__":
    with one_line_errors(), tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 64, scratch)
