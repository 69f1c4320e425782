"""Our method: clusters that the cameras agree on, and that hold from one group of footage to the next.

A clip's nearest neighbours mostly share its actor, scene or viewpoint, and k-means follows them. Here the views
of a performance are one point, neighbours are sought in other groups, and each clip is then relabelled by a
classifier that has not seen its group.
"""

import numpy as np
import torch

from ncd.discovery.params import ConsensusParams
from ncd.training.data import UNLABELLED, Encoder, TrainingSet, encode
from ncd.training.loop import History
from ncd.training.method import Method, Settings
from ncd.training.ridge import KernelRidge
from ncd.training.takes import Takes, spectral_clusters, spectrum

FOLDS = 5


class Model(Method):
    matches_views = True

    def __init__(self, encoder: Encoder, classes: list[str], novel_count: int, settings: Settings) -> None:
        super().__init__(encoder, classes, novel_count, settings)
        self.params = ConsensusParams.model_validate(settings["consensus"])
        self.classifier = KernelRidge(encoder.width)

    def fit(self, data: TrainingSet) -> History:
        history = self.train_encoder(data)
        vectors = encode(self.encoder, data)
        unlabelled = data.targets == UNLABELLED
        # Centred among themselves, the new classes differ by what parts them and not by what they share.
        takes = Takes.of(vectors[unlabelled] - vectors[unlabelled].mean(dim=0), data.unlabelled)
        clusters = self._first_clusters(takes)
        for _ in range(self.params.rounds):
            clusters = self._relabelled(takes, clusters)
        labels = data.targets.clone()
        labels[unlabelled] = len(self.classes) + clusters[takes.of_clip].to(labels.device)
        self.classifier.fit(vectors, labels, len(self.classes) + self.novel_count)
        return history

    def forward(self, batch: torch.Tensor) -> dict[str, torch.Tensor]:
        embedding = self.encoder(batch)
        return {"logits": self.classifier(embedding), "embedding": embedding}

    def _first_clusters(self, takes: Takes) -> torch.Tensor:
        sample = takes.sample()
        count = min(self.novel_count, len(sample))
        # More neighbours than a class has takes would link each to other classes.
        neighbours = min(self.params.neighbours, max(len(sample) // count // 2, 2))
        _, eigenvectors = spectrum(takes.likeness(sample)[0], neighbours, count)
        clusters = spectral_clusters(eigenvectors, count, self.train_params.seed)
        return clusters if len(sample) == len(takes) else self._scores(takes, sample, clusters).argmax(dim=1)

    def _relabelled(self, takes: Takes, clusters: torch.Tensor) -> torch.Tensor:
        fold_of = np.unique(takes.groups, return_inverse=True)[1] % FOLDS
        relabelled = clusters.clone()
        for fold in np.unique(fold_of):
            inside, outside = np.flatnonzero(fold_of == fold), np.flatnonzero(fold_of != fold)
            if len(outside) == 0:
                continue
            scores = self._scores(takes, outside, clusters[outside])
            # Less each cluster's mean score, or large clusters would swallow small ones.
            guesses = (scores - scores.mean(dim=0))[inside].argmax(dim=1)
            # Other groups cannot judge a cluster that they hardly show.
            shown = torch.bincount(clusters[outside], minlength=self.novel_count)
            judged = (3 * shown >= torch.bincount(clusters, minlength=self.novel_count))[clusters[inside]]
            relabelled[inside] = torch.where(judged, guesses, clusters[inside])
        return relabelled

    def _scores(self, takes: Takes, seen: np.ndarray, clusters: torch.Tensor) -> torch.Tensor:
        return KernelRidge(self.encoder.width).fit(takes.vectors[seen], clusters, self.novel_count)(takes.vectors)
