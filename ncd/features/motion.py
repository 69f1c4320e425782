"""The flow stream: where the actor is and how they move, with no trained weights and little trace of the scene."""

from functools import cache
from itertools import pairwise

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ncd.features.framing import Framing, cut_flow, cut_image
from ncd.features.streams import Stream
from ncd.video.clip import Clip

MAX_FLOW_FIELDS = 32
MOTION_QUANTILES = (0.03, 0.97)
MIN_BOX_SHARE_OF_SHORT_SIDE = 0.55
SIZE = 48
TIME_BINS = 8
CELL = 6
PATCH_CELLS = 3
PATTERN_WIDTH = 1024
# The kernel's inverse bandwidth, and how much time, height, side and speed count beside a patch's shape.
SHARPNESS = 3.0
PLACE_WEIGHTS = (0.7, 1.0, 0.5)
LOG_SPEED_WEIGHT = 0.2
MOVING_SHARE = 1 / 3
GRID = (2, 6, 4)

MOTION_STREAMS = (
    Stream("motion_patterns", PATTERN_WIDTH, weight=1.3),
    Stream("motion_grid", 4 * GRID[0] * GRID[1] * GRID[2], weight=0.6),
)


def actor_flow(clip: Clip) -> np.ndarray:
    """float32 `[T, 2, H, W]`: flow across the clip, less each field's median, which is the camera's motion."""
    positions = Framing().positions(clip.flow_count, min(clip.flow_count, MAX_FLOW_FIELDS))
    flow = np.stack([clip.flow(position) for position in positions])
    flow -= np.median(flow[:, :, ::4, ::4], axis=(2, 3), keepdims=True)
    return flow


def actor_box(flow: np.ndarray, margin: float) -> Framing:
    """A square around most of the motion in `flow`, `margin` times its extent, cut to the frame."""
    speed = np.sqrt(np.square(flow).sum(axis=1)).mean(axis=0)
    energy = np.square(np.maximum(speed - np.median(speed), 0), dtype=np.float64) + 1e-9
    spans = np.array([_central_span(energy.sum(axis=1)), _central_span(energy.sum(axis=0))])
    frame = np.array(speed.shape)
    side = max(margin * np.diff(spans).max(), MIN_BOX_SHARE_OF_SHORT_SIDE * frame.min())
    size = np.minimum(side, frame)
    corner = (spans.mean(axis=1) - size / 2).clip(0, frame - size)
    return Framing(*(corner / frame).tolist(), *(size / frame).tolist())


def _central_span(profile: np.ndarray) -> tuple[int, int]:
    first, last = np.searchsorted(np.cumsum(profile) / profile.sum(), MOTION_QUANTILES)
    return int(first), int(last) + 1


def describe_motion(clip: Clip, flow: np.ndarray, actor: Framing, mirror_invariant: bool) -> np.ndarray:
    """The `MOTION_STREAMS` joined, from the clip's `flow` `[T, 2, H, W]`."""
    edges = np.arange(TIME_BINS + 1) * len(flow) // TIME_BINS
    binned = [flow[start : max(end, start + 1)].mean(axis=0) for start, end in pairwise(edges)]
    height = flow.shape[2]
    whole = np.stack([cut_flow(field, Framing(), SIZE) for field in binned]) / height
    close = np.stack([cut_flow(field, actor, SIZE) for field in binned]) / (actor.height * height)
    frames = (cut_image(clip.frame(at), actor, SIZE) for at in actor.positions(clip.frame_count, TIME_BINS))
    grey = np.stack([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames]).astype(np.float32)
    patterns, grid = _patterns(close, grey), _grid(whole)
    if mirror_invariant:
        patterns, grid = patterns + _patterns(_mirrored(close), grey[:, :, ::-1]), grid + _grid(_mirrored(whole))
    return np.concatenate([_unit(patterns), _unit(np.sqrt(grid))])


def _grid(flow: np.ndarray) -> np.ndarray:
    """Mean speed right, down, left and up, in each cell of a coarse grid over time and the frame."""
    parts = np.maximum(np.concatenate([flow, -flow], axis=-1), 0)
    times, rows, columns = GRID
    cells = parts.reshape(times, TIME_BINS // times, rows, SIZE // rows, columns, SIZE // columns, 4)
    return np.asarray(cells.sum(axis=1).sum(axis=2).sum(axis=3).ravel())


def _patterns(flow: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """The mean of the moving patches under random Fourier features: a bag of words that needs no vocabulary.

    A patch holds the three histograms of dense trajectories: of flow, of its boundaries and of edges.
    """
    across, down = flow[..., 0], flow[..., 1]
    boundaries = [_cell_histograms(*_gradient(plane), 4, 2 * np.pi) for plane in (across, down)]
    kinds = [
        _patches(_cell_histograms(across, down, 8, 2 * np.pi)),
        _patches(np.concatenate(boundaries, axis=-1)),
        _patches(_cell_histograms(*_gradient(grey), 8, np.pi)),
    ]
    speed = kinds[0].sum(axis=1) / PATCH_CELLS**2
    moving = np.argsort(-speed, kind="stable")[: int(len(speed) * MOVING_SHARE)]
    shapes = [np.sqrt(kind[moving] / (kind[moving].sum(axis=1, keepdims=True) + 1e-9) / 3) for kind in kinds]
    log_speed = LOG_SPEED_WEIGHT * np.log(speed[moving, None] + 1e-3)
    descriptors = np.concatenate([*shapes, _places()[moving], log_speed], axis=1, dtype=np.float32)
    directions, phases = _random_waves(descriptors.shape[1])
    return np.asarray(np.sqrt(speed[moving] + 1e-9) @ np.cos(descriptors @ directions + phases))


def _cell_histograms(across: np.ndarray, down: np.ndarray, bins: int, period: float) -> np.ndarray:
    """`[T, rows, columns, bins]`: mean length by direction, shared between the two nearest bins."""
    position = np.arctan2(down, across).ravel() * np.float32(bins / period)
    lower = np.floor(position)
    length = np.hypot(across, down).ravel() / CELL**2
    upper_part = length * (position - lower)
    cells = _cell_numbers() * bins
    total = TIME_BINS * (SIZE // CELL) ** 2 * bins
    lower_bin = lower.astype(np.intp)
    histograms = np.bincount(cells + lower_bin % bins, length - upper_part, total)
    histograms += np.bincount(cells + (lower_bin + 1) % bins, upper_part, total)
    return histograms.astype(np.float32).reshape(TIME_BINS, SIZE // CELL, SIZE // CELL, bins)


def _patches(cells: np.ndarray) -> np.ndarray:
    windows = sliding_window_view(cells, (PATCH_CELLS, PATCH_CELLS), axis=(1, 2))
    return windows.reshape(-1, cells.shape[-1] * PATCH_CELLS**2)


def _gradient(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.gradient(images, axis=2), np.gradient(images, axis=1)


def _mirrored(flow: np.ndarray) -> np.ndarray:
    return flow[:, :, ::-1] * np.array([-1, 1], np.float32)


def _unit(vector: np.ndarray) -> np.ndarray:
    return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-12), np.float32)


@cache
def _cell_numbers() -> np.ndarray:
    cells = np.arange(TIME_BINS * (SIZE // CELL) ** 2).reshape(TIME_BINS, SIZE // CELL, SIZE // CELL)
    return cells.repeat(CELL, axis=1).repeat(CELL, axis=2).ravel()


@cache
def _places() -> np.ndarray:
    side = SIZE // CELL - PATCH_CELLS + 1
    axes = [np.linspace(-0.5, 0.5, count) for count in (TIME_BINS, side, side)]
    return np.asarray(np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 3) * PLACE_WEIGHTS)


@cache
def _random_waves(dimensions: int) -> tuple[np.ndarray, np.ndarray]:
    # Saved models rest on these numbers, and only RandomState promises them in every version of NumPy.
    generator = np.random.RandomState(0)
    directions = SHARPNESS * generator.standard_normal((dimensions, PATTERN_WIDTH))
    return directions.astype(np.float32), generator.uniform(0, 2 * np.pi, PATTERN_WIDTH).astype(np.float32)
