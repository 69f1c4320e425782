"""Clips that show nothing: one flat colour, or a covered lens with its noise and its uneven glow."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from ncd.features.framing import Framing
from ncd.features.overlays import overlay_mask
from ncd.video.clip import Clip

FRAMES = 8
# Cells this large average a sensor's noise away, and still show a distant figure.
CELLS_A_SHORT_SIDE, MIN_CELL_PIXELS = 32, 4
GLOW_DEGREE = 6
# A cell shows something if it is this many levels, and this many times the noise, off the glow.
MIN_CONTRAST, MIN_NOISE_RATIO = 2.5, 6.0
# Compression can freeze faint noise. What is stronger than this and stands still is a fine pattern.
MAX_STILL_NOISE = 4.0
# It also smears noise over neighbouring cells, which then understate it by up to this factor.
MAX_SMEAR = 1.5
MEDIAN_DEVIATION = 0.6745  # of a standard normal


def is_blank(clip: Clip) -> bool:
    """A dark or motionless scene is not blank. A camera's clock or name on an empty picture does not count."""
    frames = [clip.frame(at) for at in Framing().positions(clip.frame_count, FRAMES)]
    # Most clips are settled by their middle, without the search for text.
    if not is_blank_inside(frames, 1 / 3):
        return False
    cells, text = _cells(frames), overlay_mask(clip, changing_only=False).astype(np.float32)
    return not _shows_something(cells, cv2.resize(text, cells.shape[2:0:-1], interpolation=cv2.INTER_AREA) == 0)


def is_blank_inside(frames: Sequence[np.ndarray], margin: float) -> bool:
    """Of two or more RGB frames, without this share of their height at the top and at the bottom."""
    cells = _cells(frames)
    inside, rows = np.zeros(cells.shape[1:3], bool), int(cells.shape[1] * margin + 1e-9)
    inside[rows : len(inside) - rows] = True
    return not _shows_something(cells, inside)


def _cells(frames: Sequence[np.ndarray]) -> np.ndarray:
    height, width = frames[0].shape[:2]
    side = max(min(height, width) / CELLS_A_SHORT_SIDE, MIN_CELL_PIXELS)
    size = max(round(width / side), 2), max(round(height / side), 2)
    return np.stack([cv2.resize(frame.astype(np.float32), size, interpolation=cv2.INTER_AREA) for frame in frames])


def _shows_something(cells: np.ndarray, where: np.ndarray) -> bool:
    """From `[frames, rows, columns, 3]`. One frame alone, such as a flash or the end of another shot, is too little."""
    values = cells[:, where].transpose(1, 0, 2).reshape(int(where.sum()), -1)
    terms = _polynomials(*where.shape, min(GLOW_DEGREE, min(where.shape) // 4))[where]
    contrast = np.abs(values - terms @ np.linalg.lstsq(terms, values)[0]).max(axis=0).reshape(len(cells), 3)
    shows = contrast > np.maximum(MIN_CONTRAST, MIN_NOISE_RATIO * _noise(cells))
    return bool(shows.any(axis=1).sum() > 1)


def _noise(cells: np.ndarray) -> np.ndarray:
    """`[frames, 3]`, in levels. Noise differs both between neighbouring cells and between frames."""
    # Donoho's estimate, from the finest diagonal detail.
    in_space = np.median(np.abs(np.diff(np.diff(cells, axis=1), axis=2)), axis=(1, 2)) / 2 / MEDIAN_DEVIATION
    in_time = np.median(np.abs(np.diff(cells, axis=0)), axis=(0, 1, 2)) / 2**0.5 / MEDIAN_DEVIATION
    return np.asarray(in_time.clip(in_space.clip(max=MAX_STILL_NOISE), MAX_SMEAR * in_space))


@cache
def _polynomials(rows: int, columns: int, degree: int) -> np.ndarray:
    down, across = np.meshgrid(np.linspace(-1, 1, rows), np.linspace(-1, 1, columns), indexing="ij")
    return np.stack([down**i * across**j for i in range(degree + 1) for j in range(degree + 1 - i)], axis=-1)
