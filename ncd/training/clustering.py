"""k-means on tensors."""

import torch
from sklearn.cluster import KMeans

RESTARTS = 10


def kmeans_centres(vectors: torch.Tensor, count: int, seed: int) -> torch.Tensor:
    """`[count, width]`: the best of several starts, by inertia."""
    clusters = KMeans(count, n_init=RESTARTS, random_state=seed).fit(vectors.cpu().numpy())
    return torch.as_tensor(clusters.cluster_centers_).to(vectors)


def closeness(vectors: torch.Tensor, centres: torch.Tensor) -> torch.Tensor:
    """`[vectors, centres]`: minus half the squared distance, plus a term that is the same along each row."""
    return vectors @ centres.T - centres.square().sum(dim=1) / 2
