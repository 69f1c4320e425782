"""Frames for TV-L1's benchmarks and tests, and OpenCV's answer for them. None of this needs ffmpeg."""

import os
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from ncd.flow.settings import Tvl1Settings

MIDDLEBURY = ("RubberWhale", "Venus")


def data_folder() -> Path | None:
    """The folder named by `NCD_TEST_DATA`, which holds `ucf10`, `jhmdb`, `ixmas` and `middlebury`."""
    return Path(name) if (name := os.environ.get("NCD_TEST_DATA")) else None


def real_snippets(folder: Path, clips: int, length: int, width: int, height: int) -> np.ndarray:
    """uint8 `[clips, length, height, width]`, from the sixth frame of clips spread evenly over `folder`."""
    paths = sorted(folder.rglob("*.mp4"))
    snippets = []
    for index in range(clips):
        video = cv2.VideoCapture(str(paths[(2 * index + 1) * len(paths) // (2 * clips)]))
        frames = [frame for _ in range(5 + length) if (frame := video.read()[1]) is not None]
        frames = (frames + frames[-1:] * (5 + length))[5:][:length]  # a short clip repeats its last frame
        snippets.append([cv2.resize(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), (width, height)) for frame in frames])
    return np.array(snippets)


def middlebury(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """One scene's uint8 frames `[2, H, W]` and true flow `[H, W, 2]`, which is NaN where unknown."""
    frames = np.array([cv2.imread(str(folder / f"frame{n}.png"), cv2.IMREAD_GRAYSCALE) for n in (10, 11)])
    truth = np.fromfile(folder / "flow10.flo", "<f4", offset=12).reshape(*frames.shape[1:], 2)
    return frames, np.where(np.abs(truth) < 1e9, truth, np.nan)


def drifting_texture(
    length: int, height: int, width: int, velocity: tuple[float, float] = (0.7, -0.4), seed: int = 0
) -> np.ndarray:
    """uint8 `[length, height, width]`: random waves moving by `velocity` (x, y) pixels a frame."""
    random = np.random.default_rng(seed)
    time, y, x = np.ogrid[:length, :height, :width]
    waves = zip(random.normal(0, 0.4, 12), random.normal(0, 0.4, 12), random.uniform(0, 7, 12), strict=True)
    grey = sum(
        np.sin(across * (x - velocity[0] * time) + down * (y - velocity[1] * time) + phase)
        for across, down, phase in waves
    )
    return np.clip(128 + 18 * grey, 0, 255).astype(np.uint8)


def opencv_tvl1(frames: np.ndarray, settings: Tvl1Settings) -> np.ndarray:
    """OpenCV's flow for `[T, H, W]` or `[B, T, H, W]`, shaped as `ncd.flow.tvl1` gives it."""
    if frames.ndim == 4:
        return np.array([opencv_tvl1(snippet, settings) for snippet in frames])
    solver = cv2.optflow.DualTVL1OpticalFlow_create(  # type: ignore[attr-defined]
        tau=settings.tau,
        lambda_=settings.lambda_,
        theta=settings.theta,
        nscales=settings.scales,
        warps=settings.warps,
        epsilon=settings.epsilon,
        innnerIterations=settings.inner_iterations,  # spelt so by OpenCV
        outerIterations=settings.outer_iterations,
        scaleStep=settings.scale_step,
        medianFiltering=settings.median,
    )
    return np.array([solver.calc(first, second, None) for first, second in pairwise(frames)])


def endpoint_difference(flow: np.ndarray, other: np.ndarray) -> float:
    """The mean distance in pixels between two flows, over the pixels where `other` is known."""
    return float(np.linalg.norm(flow - other, axis=-1)[~np.isnan(other).any(axis=-1)].mean())
