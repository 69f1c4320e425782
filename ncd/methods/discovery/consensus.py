"""Our method: clusters that the cameras agree on, and that hold from one group of footage to the next.

A clip's nearest neighbours mostly share its actor, scene or viewpoint, and k-means follows them. Here the views
of a performance are one point, neighbours are sought in other groups, and each clip is then relabelled by a
classifier that has not seen its group.
"""

import numpy as np
import torch
from torch.nn import functional

from ncd.core.settings import setting
from ncd.methods.base import Outputs
from ncd.methods.clustering import Performances, spectral_clusters, spectrum
from ncd.methods.cross_check import CrossCheck
from ncd.methods.discovery.base import Discovery
from ncd.methods.ridge import KernelRidge
from ncd.training.data import UNLABELLED, TrainingSet

DENSITIES = (0.6, 0.8, 1.0, 1.3, 1.7)
# A class that falls into two looks takes two eigenvectors, and would leave none for another class.
SPARE_EIGENVECTORS, WALK_STEPS = 3, 3


class Spectral(Discovery):
    """Spectral clustering of performances (Ng, Jordan and Weiss 2001), and a classifier that learns the clusters."""

    n_neighbours: int = setting(10, "consensus.neighbours", ge=2)

    def build(self) -> None:
        self.classifier = KernelRidge(self.encoder.width)

    def learn(self, data: TrainingSet) -> None:
        vectors = self.encode(data)
        unlabelled = data.targets == UNLABELLED
        # Centring the unlabelled clips removes what all the new classes have in common.
        performances = Performances.of(vectors[unlabelled] - vectors[unlabelled].mean(dim=0), data.unlabelled)
        clusters = self._clusters(performances)
        labels = data.targets.clone()
        labels[unlabelled] = len(self.classes) + clusters[performances.of_clip].to(labels.device)
        self.classifier.fit(vectors, labels, len(self.classes) + self.novel_count)

    def judge(self, features: torch.Tensor) -> Outputs:
        return {"logits": self.classifier(features)}

    def _clusters(self, performances: Performances) -> torch.Tensor:
        sample = performances.sample()
        clusters = self._cut(performances, sample, min(self.novel_count, len(sample)))
        if len(sample) == len(performances):
            return clusters
        classifier = KernelRidge(self.encoder.width).fit(performances.vectors[sample], clusters, self.novel_count)
        return classifier(performances.vectors).argmax(dim=1)

    def _cut(self, performances: Performances, sample: np.ndarray, count: int) -> torch.Tensor:
        _, eigenvectors = spectrum(performances.similarity(sample), self._neighbours(len(sample) // count), count)
        return spectral_clusters(eigenvectors, count, self.random_state)

    def _neighbours(self, cluster_size: int) -> int:
        """More neighbours than a class has performances would link each to other classes."""
        return min(self.n_neighbours, max(cluster_size // 2, 2))


class Consensus(Spectral):
    """Spectral clusterings of sparser and denser graphs, each corrected from one group to the next, and their vote."""

    rounds: int = setting(3, "consensus", ge=0)

    def _cut(self, performances: Performances, sample: np.ndarray, count: int) -> torch.Tensor:
        similarity = performances.similarity(sample)
        check = CrossCheck(performances.vectors[sample], performances.groups[sample])

        def checked_clusters(points: torch.Tensor) -> torch.Tensor:
            clusters = spectral_clusters(points, count, self.random_state).numpy()
            return torch.as_tensor(check.relabelled(clusters, self.rounds, keep_count=True))

        votes = []
        for density in DENSITIES:
            neighbours = max(round(density * self._neighbours(len(sample) // count)), 2)
            values, eigenvectors = spectrum(similarity, neighbours, count + SPARE_EIGENVECTORS)
            # Where the steps of a short walk on the graph end.
            clusters = checked_clusters(eigenvectors * values.clamp(min=0) ** WALK_STEPS)
            votes.append(functional.one_hot(clusters, count).float())
        return checked_clusters(torch.cat(votes, dim=1))
