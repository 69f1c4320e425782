"""TV-L1 for one batch of frame pairs on one core."""

import numpy as np

from ncd.flow.cpu import layout
from ncd.flow.cpu.compiling import entry_point
from ncd.flow.cpu.refine import refine
from ncd.flow.cpu.vectors import address
from ncd.flow.pyramid import Resizing, Size, Taps, coarse_to_fine
from ncd.flow.settings import Tvl1Settings


def solve(frames: np.ndarray, pairs: np.ndarray, settings: Tvl1Settings) -> np.ndarray:
    """The flow `[P, H, W, 2]` between the `pairs` `[P, 2]` of uint8 `frames` `[N, H, W]`."""
    size = frames.shape[1:]
    flow = coarse_to_fine(CpuSolver(pairs, size, settings), frames.astype(np.float32, order="C"), size, settings)
    return np.stack([flow[0::2], flow[1::2]], axis=-1)


class CpuSolver:
    """The `Solver` for numpy arrays. It owns its working memory, so threads share nothing."""

    def __init__(self, pairs: np.ndarray, size: Size, settings: Tvl1Settings) -> None:
        self.pairs, self.settings = pairs, settings
        self.memory = layout.allocate(*size)

    def zero_flow(self, size: Size) -> np.ndarray:
        return np.zeros((2 * len(self.pairs), *size), np.float32)

    def resize(self, planes: np.ndarray, resizing: Resizing) -> np.ndarray:
        resized = np.empty((len(planes), *resizing.target), np.float32)
        _resize(planes, resizing.taps(0), resizing.taps(1), np.float32(resizing.gain), self.memory, resized)
        return resized

    def refine(self, images: np.ndarray, flow: np.ndarray) -> np.ndarray:
        settings, size = self.settings, images.shape[1:]
        counts = settings.warps, settings.outer_iterations, settings.inner_iterations, settings.median
        level = layout.lay_out(self.memory, *size)
        refine(level, images, self.pairs, flow, settings.constants(*size), *map(int, counts))
        return flow


@entry_point
def _resize(planes: np.ndarray, rows: Taps, columns: Taps, gain: float, scratch: np.ndarray, out: np.ndarray) -> None:
    line = address(scratch, 0)
    before, after, weights = address(columns.before, 0), address(columns.after, 0), address(columns.weight, 0)
    for plane in range(len(planes)):
        for y in range(out.shape[1]):
            upper, lower = address(planes[plane], rows.before[y]), address(planes[plane], rows.after[y])
            weight, resized = rows.weight[y], address(out[plane], y)
            for x in range(planes.shape[2]):
                line[x] = (upper[x] + (lower[x] - upper[x]) * weight) * gain
            for x in range(out.shape[2]):
                resized[x] = line[before[x]] + (line[after[x]] - line[before[x]]) * weights[x]
