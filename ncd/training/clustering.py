"""k-means on tensors."""

import warnings

import torch
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from ncd.training.data import UNLABELLED, TrainingSet
from ncd.training.statistics import class_means

RESTARTS = 10


def kmeans_centres(vectors: torch.Tensor, count: int, seed: int) -> torch.Tensor:
    """`[count, width]`: the best of several starts, by inertia."""
    # Fewer distinct points than clusters only leaves some empty, which every caller allows for.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        clusters = KMeans(count, n_init=RESTARTS, random_state=seed).fit(vectors.cpu().numpy())
    return torch.as_tensor(clusters.cluster_centers_).to(vectors)


def closeness(vectors: torch.Tensor, centres: torch.Tensor) -> torch.Tensor:
    """`[vectors, centres]`: minus half the squared distance, plus a term that is the same along each row."""
    return vectors @ centres.T - centres.square().sum(dim=1) / 2


def joint_centres(vectors: torch.Tensor, data: TrainingSet, novel_count: int, seed: int) -> torch.Tensor:
    """From one vector for each clip: the known classes' means, then k-means centres of the unlabelled clips."""
    known = class_means(vectors, data.targets, len(data.classes))
    return torch.cat([known, kmeans_centres(vectors[data.targets == UNLABELLED], novel_count, seed)])
