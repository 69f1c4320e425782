"""Our method: clusters that the cameras agree on, and that hold from one group of footage to the next.

A clip's nearest neighbours mostly share its actor, scene or viewpoint, and k-means follows them. Here the views
of a performance are one point, neighbours are sought in other groups, and each clip is then relabelled by a
classifier that has not seen its group.
"""

import numpy as np
import torch

from ncd.core.settings import setting
from ncd.methods.base import Outputs
from ncd.methods.clustering import Performances, spectral_clusters, spectrum
from ncd.methods.discovery.base import Discovery
from ncd.methods.ridge import KernelRidge
from ncd.training.data import UNLABELLED, TrainingSet

FOLDS = 5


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
        count = min(self.novel_count, len(sample))
        # More neighbours than a class has performances would link each to other classes.
        neighbours = min(self.n_neighbours, max(len(sample) // count // 2, 2))
        _, eigenvectors = spectrum(performances.similarity(sample), neighbours, count)
        clusters = spectral_clusters(eigenvectors, count, self.random_state)
        return (
            clusters if len(sample) == len(performances) else self._scores(performances, sample, clusters).argmax(dim=1)
        )

    def _scores(self, performances: Performances, seen: np.ndarray, clusters: torch.Tensor) -> torch.Tensor:
        return KernelRidge(self.encoder.width).fit(performances.vectors[seen], clusters, self.novel_count)(
            performances.vectors
        )


class Consensus(Spectral):
    """Spectral clustering, corrected from one group of footage to the next."""

    rounds: int = setting(3, "consensus", ge=0)

    def _clusters(self, performances: Performances) -> torch.Tensor:
        clusters = super()._clusters(performances)
        for _ in range(self.rounds):
            clusters = self._relabelled(performances, clusters)
        return clusters

    def _relabelled(self, performances: Performances, clusters: torch.Tensor) -> torch.Tensor:
        fold_of = np.unique(performances.groups, return_inverse=True)[1] % FOLDS
        relabelled = clusters.clone()
        for fold in np.unique(fold_of):
            inside, outside = np.flatnonzero(fold_of == fold), np.flatnonzero(fold_of != fold)
            if len(outside) == 0:
                continue
            scores = self._scores(performances, outside, clusters[outside])
            # Each cluster's mean score is subtracted, or large clusters would swallow small ones.
            guesses = (scores - scores.mean(dim=0))[inside].argmax(dim=1)
            # A cluster that lies almost wholly in this fold cannot be checked from the others, so it is kept.
            shown = torch.bincount(clusters[outside], minlength=self.novel_count)
            judged = (3 * shown >= torch.bincount(clusters, minlength=self.novel_count))[clusters[inside]]
            relabelled[inside] = torch.where(judged, guesses, clusters[inside])
        return relabelled
