"""Clustering by action and not by person, place or camera.

Synchronous views are averaged into one take, and likeness between takes of one group is discounted, because
they share an actor and a scene whatever is done in them.
"""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
import torch
from torch.nn import functional

from ncd.training.clustering import closeness, kmeans_centres
from ncd.training.data import TrainingSet

SAME_GROUP_DISCOUNT = 0.5
# The graph is dense, so larger sets are clustered through a sample.
MAX_GRAPH_TAKES = 3000


@dataclass(frozen=True)
class Takes:
    vectors: torch.Tensor  # [takes, width], of unit length
    labels: np.ndarray
    groups: np.ndarray
    of_clip: np.ndarray  # each clip's take

    @classmethod
    def of(cls, vectors: torch.Tensor, data: TrainingSet) -> "Takes":
        """From one vector for each clip."""
        first, of_clip = data.takes()
        sums = torch.zeros(len(first), vectors.shape[1]).index_add(0, torch.as_tensor(of_clip), vectors.cpu())
        return cls(functional.normalize(sums, dim=1), data.labels[first], data.groups[first], of_clip)

    def __len__(self) -> int:
        return len(self.vectors)

    def sample(self) -> np.ndarray:
        """Takes spread evenly over the classes, with at least one of each."""
        order = np.argsort(self.labels, kind="stable")
        spread = order[:: -(-len(order) // MAX_GRAPH_TAKES)]
        return np.union1d(spread, np.unique(self.labels, return_index=True)[1])

    def likeness(self, chosen: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        """The discounted cosines between the chosen takes, and which pairs share a group."""
        same_group = torch.as_tensor(self.groups[chosen, None] == self.groups[chosen])
        cosines = self.vectors[chosen] @ self.vectors[chosen].T
        return torch.where(same_group, SAME_GROUP_DISCOUNT * cosines, cosines), same_group


def spectrum(likeness: torch.Tensor, neighbours: int, count: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The `count` largest eigenvalues, falling, and the eigenvectors of the nearest-neighbour graph."""
    size = len(likeness)
    others = likeness - 4 * torch.eye(size)
    links = torch.zeros(size, size).scatter(1, others.topk(max(min(neighbours, size - 1), 1)).indices, 0.5)
    links = links + links.T
    scale = links.sum(dim=1).rsqrt()
    values, vectors = scipy.linalg.eigh(
        links * scale * scale[:, None], subset_by_index=(max(size - count, 0), size - 1)
    )
    return torch.as_tensor(values).flip(0), torch.as_tensor(vectors).flip(1)


def spectral_clusters(eigenvectors: torch.Tensor, count: int, seed: int) -> torch.Tensor:
    points = functional.normalize(eigenvectors[:, :count], dim=1)
    return closeness(points, kmeans_centres(points, count, seed)).argmax(dim=1)
