"""Kernel ridge regression on one-hot classes: a smooth classifier that is solved, not trained."""

import torch
from torch import nn
from torch.nn import functional

SHARPNESS = 2.0
PENALTY = 0.2
# With more clips than this the kernel is taken against an even sample of them (Nyström).
MAX_ANCHORS = 2000
CLIPS_AT_ONCE = 4096


class KernelRidge(nn.Module):
    anchors: torch.Tensor
    weights: torch.Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("anchors", torch.zeros(0, width))
        self.register_buffer("weights", torch.zeros(0, 0))

    def fit(self, vectors: torch.Tensor, labels: torch.Tensor, class_count: int) -> "KernelRidge":
        self.anchors = vectors[labels.argsort(stable=True)[:: -(-len(vectors) // MAX_ANCHORS)]]
        own = self._kernel(self.anchors).double()
        normal = PENALTY * own + 1e-6 * torch.eye(len(own), device=own.device)
        moments = own.new_zeros(len(own), class_count)
        for part, part_labels in zip(vectors.split(CLIPS_AT_ONCE), labels.split(CLIPS_AT_ONCE), strict=True):
            kernel = self._kernel(part).double()
            normal += kernel.T @ kernel
            moments += kernel.T @ functional.one_hot(part_labels, class_count).double()
        self.weights = torch.linalg.solve(normal, moments).float().contiguous()
        return self

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        """`[B, classes]`: near 1 for a vector's class, and near 0 for the others."""
        return torch.cat([self._kernel(part) @ self.weights for part in vectors.split(CLIPS_AT_ONCE)])

    def _kernel(self, vectors: torch.Tensor) -> torch.Tensor:
        return torch.exp(SHARPNESS * (vectors @ self.anchors.T - 1))
