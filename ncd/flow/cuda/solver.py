"""TV-L1 for one batch of frame pairs on a GPU: the order in which the kernels run. Nothing here waits for them."""

import math
import threading
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ncd.flow.cuda import iterate, level, planes, schedule
from ncd.flow.pyramid import Resizing, Size
from ncd.flow.settings import Tvl1Settings

# Two programs of eight warps fit a multiprocessor's registers, so one computes while the other loads.
PROGRAMS_PER_PROCESSOR = 2
LAUNCH_OPTIONS: dict[Any, dict[str, int]] = {
    level.refine: {"num_warps": iterate.BANDS.value, "maxnreg": 128, "num_stages": 1, "launch_cooperative_grid": True},
    planes.resize: {"num_warps": 8},
    planes.add_gradients: {"num_warps": 8},
}

# Triton compiles and loads a kernel at its first launch, which two threads must not do at once.
_launching = threading.Lock()


class CudaSolver:
    """The `Solver` for tensors on `device`, which can run that many `programs` at once."""

    def __init__(self, pairs: np.ndarray, settings: Tvl1Settings, device: torch.device, programs: int) -> None:
        self.pairs = torch.tensor(pairs, dtype=torch.int32, device=device)
        self.settings, self.programs = settings, programs

    def zero_flow(self, size: Size) -> Tensor:
        return self.pairs.new_zeros((2 * len(self.pairs), *size), dtype=torch.float32)

    def resize(self, source: Tensor, resizing: Resizing) -> Tensor:
        target = source.new_empty((len(source), *resizing.target))
        arguments = *_taps(resizing, source.device), *resizing.source, *resizing.target, float(resizing.gain)
        _launch(planes.resize, _blocks(target), source, target, *arguments)
        return target

    def refine(self, images: Tensor, flow: Tensor) -> Tensor:
        settings, count, size = self.settings, len(self.pairs), (images.shape[1], images.shape[2])
        tiles = iterate.tile_counts(*size)
        layers = images.new_empty((len(images), 3, *size))
        _launch(planes.add_gradients, _blocks(images), images, layers, *size)
        flows, duals = flow.new_empty((2, count, 2, *size)), flow.new_empty((2, count, 4, *size))
        flows[0], duals[0] = flow.unflatten(0, (count, 2)), 0
        data = flow.new_empty((count, 4, *size))
        progress, queues = self.pairs.new_zeros((count, schedule.FIELDS.value)), self.pairs.new_zeros((2, 1 + count))
        torch.arange(count, out=queues[0, 1:])
        changes = flow.new_empty((count, schedule.FUSED.value, math.prod(tiles), iterate.BANDS.value))
        seams = flow.new_empty((self.programs, iterate.SEAM_FLOATS.value))
        tensors = layers, self.pairs, flows, duals, data, progress, queues, self.pairs.new_zeros(1), changes, seams
        counts = map(int, (settings.warps, settings.outer_iterations, settings.inner_iterations, settings.median))
        programs = min(self.programs, count * math.prod(tiles))
        _launch(level.refine, programs, *tensors, count, *size, *tiles, *settings.constants(*size), *counts)
        in_first = progress[:, schedule.FLOW_COPY.value, None, None, None] == 0
        return torch.where(in_first, flows[0], flows[1]).flatten(0, 1)


def _launch(kernel: Any, programs: int, *arguments: Any) -> None:
    with _launching:
        kernel[(programs,)](*arguments, **LAUNCH_OPTIONS[kernel])


def _blocks(stack: Tensor) -> int:
    return len(stack) * math.ceil(math.prod(stack.shape[1:]) / planes.BLOCK.value)


@cache
def _taps(resizing: Resizing, device: torch.device) -> list[Tensor]:
    """Kept, because a copy to the GPU waits for all that was launched before it."""
    return [torch.tensor(np.array(resizing.taps(axis), np.float32), device=device) for axis in (0, 1)]
