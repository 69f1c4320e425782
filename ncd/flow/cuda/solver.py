"""TV-L1 for one batch of frame pairs on a GPU: the order in which the kernels run."""

import math
import threading
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ncd.flow.cuda import iterate, median, schedule, warp
from ncd.flow.pyramid import Resizing, Size
from ncd.flow.settings import Tvl1Settings

# Two programs of eight warps fit a multiprocessor's registers, so one computes while the other loads.
PROGRAMS_PER_PROCESSOR = 2
LAUNCH_OPTIONS: dict[Any, dict[str, int]] = {
    warp.warp: {"num_warps": 8},
    median.median_filter: {"num_warps": 8, "maxnreg": 128, "num_stages": 1},
    iterate.iterate: {"num_warps": iterate.BANDS.value, "maxnreg": 128, "num_stages": 1},
    schedule.begin_outer_iteration: {"num_warps": 1},
    schedule.judge_pass: {"num_warps": 1},
}

# Triton compiles and loads a kernel at its first launch, which two threads must not do at once.
_launching = threading.Lock()


class CudaSolver:
    """The `Solver` for tensors on `device`, which has that many multiprocessors."""

    def __init__(self, pairs: np.ndarray, settings: Tvl1Settings, device: torch.device, processors: int) -> None:
        self.pairs = torch.tensor(pairs, dtype=torch.int32, device=device)
        self.settings = settings
        self.programs = PROGRAMS_PER_PROCESSOR * processors

    def zero_flow(self, size: Size) -> Tensor:
        return self.pairs.new_zeros((2 * len(self.pairs), *size), dtype=torch.float32)

    def resize(self, planes: Tensor, resizing: Resizing) -> Tensor:
        for axis in (0, 1):
            before, after, weight = (torch.tensor(taps, device=planes.device) for taps in resizing.taps(axis))
            ends = planes.index_select(1 + axis, before), planes.index_select(1 + axis, after)
            planes = torch.lerp(*ends, weight if axis else weight[:, None])
        return planes.mul_(resizing.gain)

    def refine(self, images: Tensor, flow: Tensor) -> Tensor:
        level = _Level(self, images, flow)
        for _ in range(self.settings.warps):
            level.warp()
            for _ in range(self.settings.outer_iterations):
                if not level.outer_iteration():
                    break
        return level.flow()


class _Level:
    """One level's tensors. `schedule` explains `progress` and the queues."""

    def __init__(self, solver: CudaSolver, images: Tensor, flow: Tensor) -> None:
        self.pairs, self.settings, self.programs = solver.pairs, solver.settings, solver.programs
        self.count, self.size = len(self.pairs), (images.shape[1], images.shape[2])
        self.tiles = iterate.tile_counts(*self.size)
        self.images = _with_gradients(images)
        self.states = flow.new_empty((self.count, 2, 6, *self.size))
        self.states[:, 0, :2] = flow.unflatten(0, (self.count, 2))
        self.states[:, 0, 2:] = 0
        self.data = flow.new_empty((self.count, 4, *self.size))
        self.parts = self.tiles[0] * self.tiles[1] * iterate.BANDS.value
        self.changes = flow.new_empty((self.count, schedule.FUSED.value, self.parts))
        self.seams = flow.new_empty((self.programs, iterate.SEAM_FLOATS.value))
        self.progress = self.pairs.new_zeros((self.count, schedule.FIELDS.value))
        self.queue, self.spare_queue = (self.pairs.new_zeros(1 + self.count) for _ in range(2))

    def warp(self) -> None:
        grid = (math.ceil(math.prod(self.size) / warp.BLOCK.value), self.count)
        _launch(warp.warp, grid, self.images, self.pairs, self.states, self.progress, self.data, *self.size)
        self.progress[:, schedule.STOPPED.value] = 0

    def outer_iteration(self) -> bool:
        """One median and the inner iterations. False, with nothing done, if every pair has stopped."""
        inner, side = int(self.settings.inner_iterations), int(self.settings.median)
        limit, tau, rate, threshold = self.settings.constants(*self.size)
        self._schedule(schedule.begin_outer_iteration, inner, int(side > 1))
        # The only wait for the device. It saves launching kernels that would find nothing to do.
        if not self.queue[0].item():
            return False
        grid = (self.programs,)
        if side > 1:
            _launch(median.median_filter, grid, self.states, self.progress, self.queue, *self.size, side)
        # One pass more than the iterations need, in case the last is replayed.
        for _ in range(math.ceil(inner / schedule.FUSED.value) + 1):
            tensors = self.states, self.data, self.progress, self.queue, self.changes, self.seams
            _launch(iterate.iterate, grid, *tensors, *self.size, *self.tiles, limit, tau, rate)
            self._schedule(schedule.judge_pass, self.changes, self.parts, threshold)
        return True

    def flow(self) -> Tensor:
        current = self.progress[:, schedule.CURRENT.value, None, None, None]
        return torch.where(current == 0, self.states[:, 0, :2], self.states[:, 1, :2]).flatten(0, 1)

    def _schedule(self, kernel: Any, *arguments: Any) -> None:
        self.queue, self.spare_queue = self.spare_queue, self.queue
        _launch(kernel, (self.count,), self.progress, self.queue, self.spare_queue, *arguments)


def _launch(kernel: Any, grid: tuple[int, ...], *arguments: Any) -> None:
    with _launching:
        kernel[grid](*arguments, **LAUNCH_OPTIONS[kernel])


def _with_gradients(images: Tensor) -> Tensor:
    """`[N, H, W]` to `[N, 3, H, W]`: the grey values, then their central differences along x and y."""
    padded = torch.nn.functional.pad(images[:, None], (1, 1, 1, 1), mode="replicate")[:, 0]
    gx, gy = padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2], padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1]
    return torch.stack([images, gx / 2, gy / 2], dim=1).contiguous()
