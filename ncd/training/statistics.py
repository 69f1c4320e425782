"""Means, scatter and neighbours of vectors."""

from collections.abc import Sequence

import torch
from torch.nn import functional

QUERIES_AT_ONCE = 512


def class_means(vectors: torch.Tensor, labels: torch.Tensor, count: int) -> torch.Tensor:
    """`[count, width]`, zero for a class with no vector."""
    # A matrix product, because index_add on a GPU sums in no fixed order.
    members = (labels == torch.arange(count, device=labels.device)[:, None]).to(vectors.dtype)
    return members @ vectors / members.sum(dim=1, keepdim=True).clamp(min=1)


def unit_means(features: torch.Tensor, labels: torch.Tensor, count: int) -> torch.Tensor:
    return functional.normalize(class_means(features, labels, count), dim=1)


def within_scatter(vectors: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """`[width, width]`: the covariance of vectors around the mean of their own class; zero if each is alone."""
    names, labels, sizes = labels.cpu().unique(return_inverse=True, return_counts=True)
    sums = torch.zeros(len(names), vectors.shape[1]).index_add(0, labels, vectors.cpu())
    residuals = vectors - (sums / sizes[:, None])[labels].to(vectors.device)
    return residuals.T @ residuals / max(len(vectors) - len(names), 1)


def whitening_matrix(scatters: Sequence[tuple[torch.Tensor, float]]) -> torch.Tensor:
    """(I + Σ strength × scatter / its mean variance) to the power −1/2."""
    damping = torch.stack([strength * s / s.diagonal().mean().clamp(min=1e-8) for s, strength in scatters]).sum(dim=0)
    variances, axes = torch.linalg.eigh(damping.double())
    return (axes * (1 + variances.clamp(min=0)).rsqrt() @ axes.T).float()


def nearest(queries: torch.Tensor, bank: torch.Tensor, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Each query's `count` largest dot products with the bank, and their positions, in bounded memory."""
    parts = [(part @ bank.T).topk(min(count, len(bank)), dim=1) for part in queries.split(QUERIES_AT_ONCE)]
    return torch.cat([part.values for part in parts]), torch.cat([part.indices for part in parts])
