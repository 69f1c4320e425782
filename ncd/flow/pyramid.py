"""The coarse-to-fine scheme, which is the same on every device."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from ncd.flow.settings import Tvl1Settings

SMALLEST_SIDE = 16

Planes = TypeVar("Planes")
Size = tuple[int, int]


class Taps(NamedTuple):
    """Linear interpolation along one axis: `out[i] = lerp(in[before[i]], in[after[i]], weight[i])`."""

    before: np.ndarray
    after: np.ndarray
    weight: np.ndarray


class Resizing(NamedTuple):
    """A bilinear resize with half-pixel centres, whose result is multiplied by `gain`."""

    source: Size
    target: Size
    stride: tuple[float, float]
    gain: float

    def taps(self, axis: int) -> Taps:
        """The taps between rows (axis 0) or columns (axis 1)."""
        return _taps(self.source[axis], self.target[axis], self.stride[axis])


class Solver(Protocol[Planes]):
    """One device's kernels, set up for one batch of frame pairs. `Planes` is float32 `[N, H, W]`."""

    def zero_flow(self, size: Size) -> Planes:
        """`[2 * pairs, H, W]`: the x and y planes of each pair in turn."""

    def resize(self, planes: Planes, resizing: Resizing) -> Planes: ...

    def refine(self, images: Planes, flow: Planes) -> Planes:
        """Run all warps of one level, starting from `flow`, which may be overwritten."""


def level_sizes(size: Size, settings: Tvl1Settings) -> list[Size]:
    """Height and width of each level, finest first."""
    sizes = [size]
    while len(sizes) < settings.scales:
        height, width = (round(side * settings.scale_step) for side in sizes[-1])
        if min(height, width) < SMALLEST_SIDE:
            break
        sizes.append((height, width))
    return sizes


def coarse_to_fine(solver: Solver[Planes], images: Planes, size: Size, settings: Tvl1Settings) -> Planes:
    """The flow `[2 * pairs, H, W]`, in pixels, between `images` `[N, H, W]` with values from 0 to 255."""
    sizes = level_sizes(size, settings)
    steps = list(pairwise(sizes))
    zoom = 1 / settings.scale_step
    pyramid = [images]
    for fine, coarse in steps:
        # Like OpenCV, go down by the nominal step and come back up by the ratio of the rounded sizes.
        pyramid.append(solver.resize(pyramid[-1], Resizing(fine, coarse, (zoom, zoom), gain=1.0)))
    flow = solver.refine(pyramid.pop(), solver.zero_flow(sizes[-1]))
    for fine, coarse in reversed(steps):
        stride = (coarse[0] / fine[0], coarse[1] / fine[1])
        flow = solver.refine(pyramid.pop(), solver.resize(flow, Resizing(coarse, fine, stride, gain=zoom)))
    return flow


@lru_cache(maxsize=256)
def _taps(source: int, target: int, stride: float) -> Taps:
    position = np.clip((np.arange(target) + 0.5) * stride - 0.5, 0, source - 1)
    before = position.astype(np.int32)
    return Taps(before, np.minimum(before + 1, source - 1), (position - before).astype(np.float32))
