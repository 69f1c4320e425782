"""k-means, and spectral clustering by action and not by person, place or camera."""

import warnings
from dataclasses import dataclass

import numpy as np
import scipy.linalg
import torch
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from torch.nn import functional

from ncd.training.data import UNLABELLED, TrainingSet
from ncd.training.statistics import class_means

RESTARTS = 10
SAME_GROUP_DISCOUNT = 0.5
# The graph is dense, so larger sets are clustered through a sample.
MAX_GRAPH_NODES = 3000


def kmeans_centres(vectors: torch.Tensor, count: int, seed: int) -> torch.Tensor:
    """`[count, width]`: the best of several starts, by inertia."""
    # Fewer distinct points than clusters only leaves some empty, which every caller allows for.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        clusters = KMeans(count, n_init=RESTARTS, random_state=seed).fit(vectors.cpu().numpy())
    return torch.as_tensor(clusters.cluster_centers_).to(vectors)


def centre_scores(vectors: torch.Tensor, centres: torch.Tensor) -> torch.Tensor:
    """`[vectors, centres]`: minus half the squared distance, plus a term that is the same along each row."""
    return vectors @ centres.T - centres.square().sum(dim=1) / 2


def joint_centres(vectors: torch.Tensor, data: TrainingSet, novel_count: int, seed: int) -> torch.Tensor:
    """From one vector for each clip: the known classes' means, then k-means centres of the unlabelled clips."""
    known = class_means(vectors, data.targets, len(data.classes))
    return torch.cat([known, kmeans_centres(vectors[data.targets == UNLABELLED], novel_count, seed)])


@dataclass(frozen=True)
class Performances:
    """One vector for each performance: the mean of its synchronous views."""

    vectors: torch.Tensor  # [performances, width], of unit length
    labels: np.ndarray
    groups: np.ndarray
    of_clip: np.ndarray  # each clip's performance

    @classmethod
    def of(cls, vectors: torch.Tensor, data: TrainingSet) -> "Performances":
        """From one vector for each clip."""
        first, of_clip = data.performance_index()
        sums = torch.zeros(len(first), vectors.shape[1]).index_add(0, torch.as_tensor(of_clip), vectors.cpu())
        return cls(functional.normalize(sums, dim=1), data.labels[first], data.groups[first], of_clip)

    def __len__(self) -> int:
        return len(self.vectors)

    def sample(self) -> np.ndarray:
        """Performances spread evenly over the classes, with at least one of each."""
        order = np.argsort(self.labels, kind="stable")
        spread = order[:: -(-len(order) // MAX_GRAPH_NODES)]
        return np.union1d(spread, np.unique(self.labels, return_index=True)[1])

    def similarity(self, chosen: np.ndarray) -> torch.Tensor:
        """Cosines between the chosen performances.

        Pairs within a group are discounted, because they share an actor and a scene whatever is done in them.
        """
        same_group = torch.as_tensor(self.groups[chosen, None] == self.groups[chosen])
        cosines = self.vectors[chosen] @ self.vectors[chosen].T
        return torch.where(same_group, SAME_GROUP_DISCOUNT * cosines * cosines.abs(), cosines)


def spectrum(similarity: torch.Tensor, neighbours: int, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The `count` largest eigenvalues, falling, and the eigenvectors of the nearest-neighbour graph."""
    size = len(similarity)
    others = similarity - 4 * torch.eye(size)
    links = torch.zeros(size, size).scatter(1, others.topk(max(min(neighbours, size - 1), 1)).indices, 0.5)
    links = links + links.T
    scale = links.sum(dim=1).rsqrt()
    values, vectors = scipy.linalg.eigh(
        links * scale * scale[:, None], subset_by_index=(max(size - count, 0), size - 1)
    )
    return torch.as_tensor(values).flip(0), torch.as_tensor(vectors).flip(1)


def spectral_clusters(eigenvectors: torch.Tensor, count: int, seed: int) -> torch.Tensor:
    points = functional.normalize(eigenvectors, dim=1)
    return centre_scores(points, kmeans_centres(points, count, seed)).argmax(dim=1)
