"""Kernel ridge regression on one-hot classes: a smooth classifier that is solved, not trained."""

import torch
from torch import nn
from torch.nn import functional

SHARPNESS = 2.0
# High, because most labels that it learns are clusters, some of whose clips are wrong.
PENALTY = 2.0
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
        """Each class counts alike, or a large one would claim the doubtful clips of a small one."""
        sizes = functional.one_hot(labels, class_count).sum(dim=0)
        shares = len(labels) / sizes.count_nonzero() / sizes[labels].double()
        self.anchors = vectors[labels.argsort(stable=True)[:: -(-len(vectors) // MAX_ANCHORS)]]
        own = kernel(self.anchors, self.anchors).double()
        normal = PENALTY * own + 1e-6 * torch.eye(len(own), device=own.device)
        moments = own.new_zeros(len(own), class_count)
        for rows in torch.arange(len(vectors)).split(CLIPS_AT_ONCE):
            likeness = kernel(vectors[rows], self.anchors).double()
            weighted = likeness.T * shares[rows]
            normal += weighted @ likeness
            moments += weighted @ functional.one_hot(labels[rows], class_count).double()
        self.weights = torch.linalg.solve(normal, moments).float().contiguous()
        return self

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        """`[B, classes]`: highest for a vector's class, and near 0 for the others."""
        return torch.cat([kernel(part, self.anchors) @ self.weights for part in vectors.split(CLIPS_AT_ONCE)])


def kernel(vectors: torch.Tensor, others: torch.Tensor) -> torch.Tensor:
    return torch.exp(SHARPNESS * (vectors @ others.T - 1))
