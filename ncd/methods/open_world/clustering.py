"""Sorting unlabelled clips into the known classes and into however many new clusters they form.

The clips are first cut into more parts than there can be actions. Parts then merge, with each other or into a
known class, for as long as two are nearly as alike as each is with itself.
"""

import numpy as np
import torch
from torch.nn import functional

from ncd.core.settings import Keywords, setting
from ncd.methods.clustering import Performances, spectral_clusters, spectrum
from ncd.methods.open_world.sorting import Sorting, pair_weights, refine, relative_similarity
from ncd.training.data import UNLABELLED, TrainingSet
from ncd.training.statistics import unit_means

# More neighbours than a class has performances would link each to other classes.
MIN_NEIGHBOURS, MAX_NEIGHBOURS, NODES_PER_NEIGHBOUR = 3, 10, 9
MIN_PARTS = 14
MAX_PARTS = 400
# Each well-separated cluster gives the graph one eigenvalue near 1.
CLUSTER_EIGENVALUE = 0.8
PARTS_PER_CLUSTER = 1.25
PARTS_PER_COMPONENT = 1.3


class ClusteringSettings(Keywords):
    merge_similarity: float = setting(0.4, "grouping.same_action_likeness", gt=0, lt=1)
    min_cluster_size: int = setting(3, "grouping.min_takes", ge=1)


class Clustering:
    """`components` numbers each performance: the known classes first, and then the new clusters, largest first."""

    def __init__(
        self, vectors: torch.Tensor, data: TrainingSet, settings: ClusteringSettings, count: int | None, seed: int
    ) -> None:
        self.performances = Performances.of(vectors, data)
        self.known_count = len(data.classes)
        self._settings = settings
        self._sample = self.performances.sample()
        similarity = self.performances.similarity(self._sample)
        self._classes, self._similarity = data.classes, similarity.numpy()
        self._pair_weights = torch.as_tensor(pair_weights(self.performances.groups[self._sample]))
        self._weighted_similarity = similarity * self._pair_weights
        self._seed = seed
        neighbours = min(max(len(similarity) // NODES_PER_NEIGHBOUR, MIN_NEIGHBOURS), MAX_NEIGHBOURS)
        values, self._eigenvectors = spectrum(similarity, neighbours, MAX_PARTS)
        pieces = max(MIN_PARTS, round(PARTS_PER_CLUSTER * int((values > CLUSTER_EIGENVALUE).sum())))
        self.components = self._join(self._cut(pieces, at_least=2 * (count or 0)), count)
        self.cluster_count = int(self.components.max()) + 1 - self.known_count

    def sorting(self) -> Sorting:
        performances = self.performances
        return Sorting(
            classes=self._classes,
            min_cluster_size=self._settings.min_cluster_size,
            of_clip=performances.of_clip,
            vectors=performances.vectors.numpy(),
            labels=performances.labels,
            groups=performances.groups,
            components=self.components,
            parts=self._cut(round(PARTS_PER_COMPONENT * (self.known_count + self.cluster_count)) + 1),
            sample=self._sample,
            similarity=self._similarity,
        )

    def _cut(self, wanted: int, at_least: int = 0) -> np.ndarray:
        labels = self.performances.labels
        in_pool = labels[self._sample] == UNLABELLED
        if not in_pool.any():
            return labels
        wanted = max(min(wanted, MAX_PARTS, in_pool.sum() // self._settings.min_cluster_size), at_least, 1)
        pool = self._sample[in_pool]
        cut = spectral_clusters(self._eigenvectors[in_pool], min(wanted, len(pool)), self._seed)
        parts = (
            (self.performances.vectors @ unit_means(self.performances.vectors[pool], cut, wanted).T)
            .argmax(dim=1)
            .numpy()
        )
        parts[pool] = cut
        return _renumbered(np.where(labels == UNLABELLED, self.known_count + parts, labels), self.known_count)

    def _join(self, components: np.ndarray, count: int | None) -> np.ndarray:
        vectors, labels = self.performances.vectors.numpy(), self.performances.labels
        while True:
            merged = self._merged(components, count)
            components = refine(vectors, merged, labels)
            sizes = np.bincount(components)
            too_small = (sizes < self._settings.min_cluster_size) & (np.arange(len(sizes)) >= self.known_count)
            if count is None and too_small.any() and not too_small.all():
                components = refine(vectors, np.where(too_small[components], -1, components), labels)
            components = _renumbered(components, self.known_count)
            if components.max() == merged.max():
                return components

    def _merged(self, components: np.ndarray, count: int | None) -> np.ndarray:
        sums, weights = self._pair_sums(components)
        target = np.arange(len(sums))
        allowed = np.triu(np.ones_like(sums, bool), k=1)
        allowed[:, : self.known_count] = False
        while allowed.any():
            similarity = np.where(allowed, relative_similarity(sums, weights), -np.inf)
            kept, gone = np.unravel_index(similarity.argmax(), similarity.shape)
            clusters_left = len(set(target)) - self.known_count
            if similarity[kept, gone] < self._settings.merge_similarity if count is None else clusters_left <= count:
                break
            for table in (sums, weights):
                table[kept] += table[gone]
                table[:, kept] += table[:, gone]
            allowed[gone] = allowed[:, gone] = False
            target[target == gone] = kept
        return _renumbered(target[components], self.known_count)

    def _pair_sums(self, numbering: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        members = functional.one_hot(torch.as_tensor(numbering[self._sample]), int(numbering.max()) + 1).float()
        sums, weights = (members.T @ table @ members for table in (self._weighted_similarity, self._pair_weights))
        return sums.double().numpy(), weights.double().numpy()


def _renumbered(components: np.ndarray, known_count: int) -> np.ndarray:
    """The clusters numbered without gaps, largest first, after the known classes."""
    sizes = np.bincount(components, minlength=known_count)[known_count:]
    numbers = np.concatenate([np.arange(known_count), known_count + (-sizes).argsort(kind="stable").argsort()])
    return np.asarray(numbers[components])
