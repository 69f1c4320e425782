"""The flow stream: how the actor moves, with no trained weights and little trace of the scene."""

import math
from itertools import pairwise

import cv2
import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ncd.features.framing import Framing, cut_flow, cut_image
from ncd.features.streams import MOTION_GRID, MOTION_PATTERNS, Stream

SIZE = 48
TIME_BINS = 8
CELL = 6
PATCH_CELLS = 3
PATCHES_A_SIDE = SIZE // CELL - PATCH_CELLS + 1
# How much time, height, side and speed count beside a patch's shape.
PLACE_WEIGHTS = (0.7, 1.0, 0.5)
LOG_SPEED_WEIGHT = 0.2
MOVING_SHARE = 1 / 3
GRID = (2, 6, 4)
# A cell has 8 bins for the flow's direction, 4 for the slope of each of its two parts, and 8 for edges.
# In a mirror, each holds what this one held.
MIRRORED_BINS = [4, 3, 2, 1, 0, 7, 6, 5, 8, 11, 10, 9, 14, 13, 12, 15, 16, 23, 22, 21, 20, 19, 18, 17]
KINDS = 3


def cut_motion(flow: np.ndarray, frames: list[np.ndarray], actor: Framing) -> np.ndarray:
    """float32 `[T, SIZE, SIZE, 3]`: the flow `[T, 2, H, W]` in heights of the box, and the RGB frames in grey."""
    fields = np.stack([cut_flow(field, actor, SIZE) for field in flow]) / (actor.height * flow.shape[2])
    grey = np.stack([cv2.cvtColor(cut_image(frame, actor, SIZE), cv2.COLOR_RGB2GRAY) for frame in frames])
    return np.concatenate([fields, grey[..., None]], axis=-1, dtype=np.float32)


def in_time_bins(flow: np.ndarray) -> np.ndarray:
    edges = np.arange(TIME_BINS + 1) * len(flow) // TIME_BINS
    return np.stack([flow[start : max(end, start + 1)].mean(axis=0) for start, end in pairwise(edges)])


def motion_grid(flow: np.ndarray, mirror_invariant: bool) -> np.ndarray:
    """Mean speed right, down, left and up, in each cell of a coarse grid over time and the frame."""
    whole = np.stack([cut_flow(field, Framing(), SIZE) for field in in_time_bins(flow)])
    parts = np.maximum(np.concatenate([whole, -whole], axis=-1), 0)
    times, rows, columns = GRID
    cells = parts.reshape(times, TIME_BINS // times, rows, SIZE // rows, columns, SIZE // columns, 4)
    grid = cells.sum(axis=1).sum(axis=2).sum(axis=3)
    roots = np.sqrt(grid + grid[:, :, ::-1][..., [2, 1, 0, 3]] if mirror_invariant else grid).ravel()
    return np.asarray(roots / max(float(np.linalg.norm(roots)), 1e-12))


class MotionPatterns(nn.Module):
    """The mean of the moving patches under random Fourier features: a bag of words that needs no vocabulary.

    A patch holds the three histograms of dense trajectories: of flow, of its boundaries and of edges.
    `sharpness` is the kernel's inverse bandwidth. A sharper one needs more `width` to rise above chance.
    """

    def __init__(self, width: int, sharpness: float, mirror_invariant: bool) -> None:
        super().__init__()
        self.streams = Stream(MOTION_PATTERNS, width, weight=1.2), Stream(MOTION_GRID, 4 * math.prod(GRID), weight=0.25)
        self._mirror_invariant = mirror_invariant
        # Saved models rest on these numbers, and only RandomState promises them in every version of NumPy.
        generator = np.random.RandomState(0)
        directions = sharpness * generator.standard_normal((len(MIRRORED_BINS) * PATCH_CELLS**2 + 4, width))
        self.directions = nn.Buffer(torch.tensor(directions, dtype=torch.float32))
        self.phases = nn.Buffer(torch.tensor(generator.uniform(0, 2 * np.pi, width), dtype=torch.float32))
        axes = [torch.linspace(-0.5, 0.5, count) for count in (TIME_BINS, PATCHES_A_SIDE, PATCHES_A_SIDE)]
        self.places = nn.Buffer(torch.stack(torch.meshgrid(axes, indexing="ij"), dim=-1) * torch.tensor(PLACE_WEIGHTS))

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        """From a batch of `cut_motion`'s crops, whose length is a multiple of `TIME_BINS`, to `[B, width]`."""
        across, down, grey = crops.unbind(dim=-1)
        histograms = [
            _cell_histograms(across, down, 8, 2 * math.pi),
            *(_cell_histograms(*_slopes(part), 4, 2 * math.pi) for part in (across, down)),
            _cell_histograms(*_slopes(grey), 8, math.pi),
        ]
        cells = torch.cat(histograms, dim=-1)
        bag = self._bag(cells)
        if self._mirror_invariant:
            bag += self._bag(cells.flip(3)[..., MIRRORED_BINS])
        return functional.normalize(bag, dim=1)

    def _bag(self, cells: torch.Tensor) -> torch.Tensor:
        patches = cells.unfold(2, PATCH_CELLS, 1).unfold(3, PATCH_CELLS, 1).flatten(4).flatten(1, 3)
        speeds = patches.unflatten(2, (KINDS, -1))[:, :, 0].sum(dim=2) / PATCH_CELLS**2
        speeds, order = speeds.sort(dim=1, descending=True, stable=True)
        count = int(order.shape[1] * MOVING_SHARE)
        speeds, moving = speeds[:, :count, None], order[:, :count]
        kinds = patches.take_along_dim(moving[..., None], dim=1).unflatten(2, (KINDS, -1))
        shapes = (kinds / (kinds.sum(dim=3, keepdim=True) + 1e-9) / KINDS).sqrt().flatten(2)
        places = self.places.repeat_interleave(cells.shape[1] // TIME_BINS, dim=0).flatten(0, 2)[moving]
        descriptors = torch.cat([shapes, places, LOG_SPEED_WEIGHT * (speeds + 1e-3).log()], dim=2)
        waves = functional.linear(descriptors, self.directions.T, self.phases).cos_()
        return ((speeds + 1e-9).sqrt().mT @ waves)[:, 0]


def _slopes(images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    down, across = torch.gradient(images, dim=(-2, -1))
    return across, down


def _cell_histograms(across: torch.Tensor, down: torch.Tensor, bins: int, period: float) -> torch.Tensor:
    """`[B, T, rows, columns, bins]`: mean length by direction, shared between the two nearest bins."""
    position = torch.atan2(down.contiguous(), across.contiguous())[..., None] * (bins / period)
    length, lower = (across.square() + down.square()).sqrt()[..., None], position.floor()
    upper_part, lower_bin = length * (position - lower), lower.long()
    # Not `scatter_add` into the cells, which on a GPU sums in no fixed order.
    votes = length.new_zeros(*across.shape, bins).scatter_(-1, lower_bin % bins, length - upper_part)
    votes.scatter_(-1, (lower_bin + 1) % bins, upper_part)
    return votes.unflatten(2, (-1, CELL)).sum(dim=3).unflatten(3, (-1, CELL)).sum(dim=4) / CELL**2
