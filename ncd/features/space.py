"""From cached streams to one compact vector, by statistics of the training clips. No label is used."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ncd.features.motion import MOTION_STREAMS
from ncd.features.params import FeaturesParams
from ncd.features.streams import Stream

MAX_FITTING_CLIPS = 4000
CLIPS_AT_ONCE = 4096


class FeatureSpace(nn.Module):
    """Each stream is standardised, scaled to its weight and joined to its branch, whose main axes are kept."""

    mean: torch.Tensor
    scale: torch.Tensor
    axes: torch.Tensor

    def __init__(self, streams: Sequence[Stream], params: FeaturesParams) -> None:
        super().__init__()
        self.streams = list(streams)
        weights = {s: s.weight * (params.motion_weight if s in MOTION_STREAMS else 1) for s in streams}
        totals = {s: sum(weights[other] for other in streams if other.branch == s.branch) for s in streams}
        self._lengths = [(weights[s] / totals[s]) ** 0.5 if totals[s] else 0.0 for s in streams]
        width = sum(stream.width for stream in streams)
        self._columns = {
            branch: torch.cat([torch.full((s.width,), s.branch == branch) for s in streams])
            for branch in dict.fromkeys(stream.branch for stream in streams)
        }
        self.branch_widths = [min(params.dimensions, int(mask.sum())) for mask in self._columns.values()]
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))
        self.register_buffer("axes", torch.zeros(width, sum(self.branch_widths)))

    def fit(self, values: np.ndarray, rows: np.ndarray) -> None:
        """Learn from these rows of `values` `[clips, variants, width]`."""
        every = -(-len(rows) // MAX_FITTING_CLIPS)
        sample = torch.from_numpy(values[rows[::every]]).float().flatten(0, 1)
        self.mean = sample.mean(dim=0)
        spreads = sample.std(dim=0, correction=0).split([stream.width for stream in self.streams])
        # The floor keeps a dimension that hardly varies in training from deciding everything later.
        self.scale = torch.cat([1 / (spread + 0.1 * spread.mean() + 1e-8) for spread in spreads])
        weighted = self._weighted(sample)
        blocks = self.axes.split(self.branch_widths, dim=1)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            for columns, block in zip(self._columns.values(), blocks, strict=True):
                rank = min(block.shape[1], len(sample))
                main_axes = torch.svd_lowrank(weighted[:, columns], q=rank, niter=3)[2]
                # Adam steps as far along each coordinate. On the main axes it would fit the faintest as noise.
                block[columns] = main_axes @ nn.init.orthogonal_(torch.empty(rank, block.shape[1]))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        """Each branch has unit length before it is projected, so what its length lacks lay off the kept axes."""
        return self._weighted(values) @ self.axes

    def project(self, values: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        """From `[clips, variants, width]` to each clip's mean and to each variant, in bounded memory."""
        means, variants = [], []
        for part in torch.from_numpy(values).split(CLIPS_AT_ONCE):
            means.append(self(part.float().mean(dim=1)))
            variants.append(self(part.float()))
        return torch.cat(means), torch.cat(variants)

    def _weighted(self, values: torch.Tensor) -> torch.Tensor:
        parts = ((values - self.mean) * self.scale).split([stream.width for stream in self.streams], dim=-1)
        scaled = [functional.normalize(part, dim=-1) * size for part, size in zip(parts, self._lengths, strict=True)]
        return torch.cat(scaled, dim=-1)
