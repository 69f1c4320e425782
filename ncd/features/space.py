"""From cached streams to one compact vector, by statistics of the training clips. No clip's label is used."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ncd.features.streams import ARRAY_STREAM, MOTION_STREAMS, Stream

MAX_FITTING_CLIPS = 4000
CLIPS_AT_ONCE = 4096
# The usual distance of a lone class's clips from their mean, which lies at 1 from the origin.
ONE_CLASS_RADIUS = 0.5
# The logarithm of a spread taken from n clips has a variance of 0.5 / (n - 1) by chance, and more with long tails.
SPREAD_CAUTION = 2.0


class FeatureSpace(nn.Module):
    """Each stream is standardised, scaled to its weight and joined to its branch, whose principal axes are kept."""

    mean: torch.Tensor
    scale: torch.Tensor
    axes: torch.Tensor

    def __init__(self, streams: Sequence[Stream], dimensions: int, motion_weight: float) -> None:
        super().__init__()
        self.streams = list(streams)
        weights = {s: s.weight * (motion_weight if s.name in MOTION_STREAMS else 1) for s in streams}
        totals = {s: sum(weights[other] for other in streams if other.branch == s.branch) for s in streams}
        self._lengths = [(weights[s] / totals[s]) ** 0.5 if totals[s] else 0.0 for s in streams]
        width = sum(stream.width for stream in streams)
        # Scaling to length 1 would lose how far out a point of a plain array lies, which in a few dimensions is
        # most of what is known of it. One more coordinate, which is constant, keeps that.
        self._constants = [int(stream.name == ARRAY_STREAM) for stream in streams]
        widths = [stream.width + constants for stream, constants in zip(streams, self._constants, strict=True)]
        self._columns = {
            branch: torch.cat([torch.full((w,), s.branch == branch) for s, w in zip(streams, widths, strict=True)])
            for branch in dict.fromkeys(stream.branch for stream in streams)
        }
        self.branch_widths = [min(dimensions, int(mask.sum())) for mask in self._columns.values()]
        # A plain array may vary only in its last digits, as timestamps do.
        precision = torch.float64 if any(self._constants) else torch.float32
        self.register_buffer("mean", torch.zeros(width, dtype=precision))
        self.register_buffer("scale", torch.ones(width, dtype=precision))
        self.register_buffer("axes", torch.zeros(sum(widths), sum(self.branch_widths)))

    def fit(self, values: np.ndarray, one_class: bool = False) -> "FeatureSpace":
        """Learn from `[clips, variants, width]`, which are all of `one_class` or may hold several."""
        every = -(-len(values) // MAX_FITTING_CLIPS)
        sample = torch.from_numpy(values[::every].copy()).to(self.mean.dtype).flatten(0, 1)
        self.mean = sample.mean(dim=0)
        spreads = sample.std(dim=0, correction=0).split([stream.width for stream in self.streams])
        # The floor keeps a dimension that hardly varies in training from deciding everything later.
        self.scale = torch.cat([1 / (spread + 0.1 * spread.mean() + 1e-8) for spread in spreads])
        if one_class:
            self._keep_distances(sample, len(values[::every]))
        weighted = self._weighted(sample)
        blocks = self.axes.split(self.branch_widths, dim=1)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            for columns, block in zip(self._columns.values(), blocks, strict=True):
                rank = min(block.shape[1], len(sample))
                principal_axes = torch.svd_lowrank(weighted[:, columns], q=rank, niter=3)[2]
                # Random axes of the same space, because Adam scales each coordinate alike and would fit the weakest
                # axes' noise. They lie nearest to fixed directions, since rounding flips and swaps principal axes.
                shadows = principal_axes.T @ torch.randn(len(principal_axes), block.shape[1])
                left, _, right = torch.linalg.svd(shadows, full_matrices=False)
                block[columns] = principal_axes @ (left @ right)
        return self

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        """Project onto the principal axes. A branch keeps length 1 only if those axes describe it fully."""
        return self._weighted(values) @ self.axes

    def project(self, values: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        """From `[clips, variants, width]` to each clip's mean and to each variant, in bounded memory."""
        means, variants = [], []
        for part in torch.from_numpy(values).split(CLIPS_AT_ONCE):
            exact = part.to(self.mean.dtype)
            means.append(self(exact.mean(dim=1)))
            variants.append(self(exact))
        return torch.cat(means), torch.cat(variants)

    def _keep_distances(self, sample: torch.Tensor, clip_count: int) -> None:
        """Centred on their own mean, the clips of one class point every way, and so does any other clip.

        So the class is moved away from the origin, where the angle to its mean grows with the distance from it.
        """
        widths = [stream.width for stream in self.streams]
        parts = zip(sample.split(widths, dim=1), self.mean.split(widths), self.scale.split(widths), strict=True)
        for (part, mean, scale), constants in zip(parts, self._constants, strict=True):
            # Spreads that differ only by chance are evened out, or new clips would lie further out than these do.
            logs = scale.log()
            trust = (1 - SPREAD_CAUTION / max(clip_count - 1, 1e-8) / logs.var(correction=0)).clamp(min=0)
            scale.copy_((logs.mean() + trust * (logs - logs.mean())).exp())
            radius = ((part - mean) * scale).square().sum(dim=1).mean().sqrt()
            scale *= ONE_CLASS_RADIUS / radius if radius else 1e-4
            if not constants:
                mean -= len(mean) ** -0.5 / scale

    def _weighted(self, values: torch.Tensor) -> torch.Tensor:
        parts = ((values - self.mean) * self.scale).float().split([stream.width for stream in self.streams], dim=-1)
        scaled = [
            functional.normalize(functional.pad(part, (0, constants), value=1.0), dim=-1) * length
            for part, constants, length in zip(parts, self._constants, self._lengths, strict=True)
        ]
        return torch.cat(scaled, dim=-1)
