"""Sorting unlabelled clips into the known classes and into however many new clusters they form.

The clips are first cut into more parts than there can be actions. Parts then merge, with each other or into a
known class, for as long as two are nearly as alike as each is with itself. Those that remain must pass the
`CrossCheck`.
"""

import numpy as np
import torch
from torch.nn import functional

from ncd.core.settings import Keywords, setting
from ncd.methods.clustering import Performances, spectral_clusters, spectrum
from ncd.methods.cross_check import CrossCheck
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
PARTS_PER_ROOT = 1.5  # of the number of performances
CHECKING_ROUNDS = 5
# Where the known classes resemble each other, new ones will too. That adds to the similarity at which parts merge.
MAX_CLOSENESS = 0.3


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
        self._check = CrossCheck(self.performances.vectors[self._sample], self.performances.groups[self._sample])
        separate = PARTS_PER_CLUSTER * int((values > CLUSTER_EIGENVALUE).sum())
        pieces = round(max(MIN_PARTS, separate, PARTS_PER_ROOT * len(similarity) ** 0.5))
        self._parts = self._cut(pieces, at_least=2 * (count or 0))
        self._merge_similarity = settings.merge_similarity + self._closeness_of_classes()
        self.components = self._join(self._parts, None)
        if count is not None:
            has_enough = self.components.max() + 1 - self.known_count >= count
            self.components = self._join(self.components if has_enough else self._parts, count)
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
            parts=self._parts,
            sample=self._sample,
            similarity=self._similarity,
        )

    def _closeness_of_classes(self) -> float:
        """The mean similarity of a known class to its nearest."""
        if self.known_count < 2:
            return 0.0
        labels = self.performances.labels
        similarity = relative_similarity(*self._pair_sums(np.where(labels == UNLABELLED, self.known_count, labels)))
        np.fill_diagonal(similarity, -np.inf)
        return float(similarity[: self.known_count, : self.known_count].max(axis=1).mean().clip(0, MAX_CLOSENESS))

    def _cut(self, wanted: int, at_least: int = 0) -> np.ndarray:
        labels = self.performances.labels
        in_pool = labels[self._sample] == UNLABELLED
        if not in_pool.any():
            return labels
        wanted = max(min(wanted, MAX_PARTS, in_pool.sum() // self._settings.min_cluster_size), at_least, 1)
        pool = self._sample[in_pool]
        wanted = min(wanted, len(pool))
        cut = spectral_clusters(self._eigenvectors[in_pool, :wanted], wanted, self._seed)
        return _renumbered(self._spread(pool, self.known_count + cut.numpy()), self.known_count)

    def _join(self, components: np.ndarray, count: int | None) -> np.ndarray:
        vectors, labels = self.performances.vectors.numpy(), self.performances.labels
        while True:
            merged = self._merged(components, count)
            components = self._checked(merged, keep_count=count is not None)
            sizes = np.bincount(components)
            too_small = (sizes < self._settings.min_cluster_size) & (np.arange(len(sizes)) >= self.known_count)
            if count is None and too_small.any() and not too_small.all():
                components = refine(vectors, np.where(too_small[components], -1, components), labels)
            components = _renumbered(components, self.known_count)
            if components.max() == merged.max():
                return components

    def _checked(self, components: np.ndarray, keep_count: bool) -> np.ndarray:
        labels, sample = self.performances.labels, self._sample
        checked = self._check.relabelled(components[sample], CHECKING_ROUNDS, keep_count, labels[sample])
        return self._spread(sample, checked)

    def _spread(self, chosen: np.ndarray, components: np.ndarray) -> np.ndarray:
        """From the components of some performances to those of all, by the nearest mean."""
        vectors, labels = self.performances.vectors, self.performances.labels
        numbers, places = np.unique(components, return_inverse=True)
        means = unit_means(vectors[chosen], torch.as_tensor(places), len(numbers))
        nearest = numbers[(vectors @ means.T).argmax(dim=1).numpy()]
        nearest[chosen] = components
        return np.where(labels == UNLABELLED, nearest, labels)

    def _merged(self, components: np.ndarray, count: int | None) -> np.ndarray:
        sums, weights = self._pair_sums(components)
        target = np.arange(len(sums))
        allowed = np.triu(np.ones_like(sums, bool), k=1)
        allowed[:, : self.known_count] = False
        while allowed.any():
            similarity = relative_similarity(sums, weights)
            costs = 1 - similarity
            if count is not None:
                # As in Ward's method, or a few odd clips would keep a cluster that a whole class needs.
                sizes = np.bincount(target[components], minlength=len(sums)).clip(min=1)
                costs /= 1 / sizes + 1 / sizes[:, None]
            kept, gone = np.unravel_index(np.where(allowed, costs, np.inf).argmin(), costs.shape)
            clusters_left = len(set(target)) - self.known_count
            if similarity[kept, gone] < self._merge_similarity if count is None else clusters_left <= count:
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
