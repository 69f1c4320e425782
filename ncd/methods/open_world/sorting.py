"""What clustering found, as plain arrays. Naming starts from these, and needs neither torch nor the features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from threadpoolctl import threadpool_limits

Label = str | int
NONE = -1
REFINING_ROUNDS = 15
# Pairs within a group count only where there are hardly any others.
SAME_GROUP_PAIR_WEIGHT = 0.02
MIN_SELF_SIMILARITY = 0.02


@dataclass(frozen=True, eq=False)
class Sorting:
    """Unless it says otherwise, an array has an entry for each performance."""

    classes: list[Label]
    min_cluster_size: int
    of_clip: np.ndarray  # for each clip, its performance
    vectors: np.ndarray  # of unit length
    labels: np.ndarray  # a place in `classes`, or NONE
    groups: np.ndarray
    components: np.ndarray  # the known classes first, and then the new clusters, largest first
    parts: np.ndarray  # a slightly finer clustering, which would split a cluster that holds two actions
    sample: np.ndarray  # some of the performances
    similarity: np.ndarray  # between those

    @property
    def cluster_count(self) -> int:
        return int(self.components.max()) + 1 - len(self.classes)

    @cached_property
    def first_clips(self) -> np.ndarray:
        return np.asarray(np.unique(self.of_clip, return_index=True)[1])

    def typicality(self, members: np.ndarray) -> np.ndarray:
        """Each of some performances' similarity to their mean."""
        vectors = self.vectors[members]
        return np.asarray(vectors @ vectors.mean(axis=0))

    def similarity_between(self, first: np.ndarray, second: np.ndarray) -> float:
        """`relative_similarity` of two masks."""
        sides = np.stack([first[self.sample], second[self.sample]]).astype(np.float32)
        chosen = np.flatnonzero(sides.any(axis=0))
        sides, weights = sides[:, chosen], pair_weights(self.groups[self.sample[chosen]])
        sums = sides @ (self.similarity[chosen][:, chosen] * weights) @ sides.T
        return float(relative_similarity(sums, sides @ weights @ sides.T)[0, 1])


def one_thread() -> threadpool_limits:
    """For the same digits on any number of cores, in the page and in the model."""
    return threadpool_limits(1, "blas")


def pair_weights(groups: np.ndarray) -> np.ndarray:
    weights = np.where(groups[:, None] == groups, np.float32(SAME_GROUP_PAIR_WEIGHT), np.float32(1))
    np.fill_diagonal(weights, 1e-6)
    return weights


def relative_similarity(sums: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The mean similarity between each two sets, over that within them. It is 1 for two halves of one cluster."""
    means = sums / np.maximum(weights, 1e-12)
    own = np.sqrt(np.maximum(means.diagonal(), MIN_SELF_SIMILARITY))
    return np.asarray(means / own / own[:, None])


def component_means(vectors: np.ndarray, components: np.ndarray, count: int) -> np.ndarray:
    """`[count, width]`: of unit length, or zero for an empty component. NONE is in none."""
    sums = np.stack([vectors[components == number].sum(axis=0) for number in range(count)])
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(min=1e-12))


def refine(vectors: np.ndarray, components: np.ndarray, pinned: np.ndarray) -> np.ndarray:
    """Spherical k-means from these components, in which NONE is undecided. Those `pinned` to one stay in it."""
    count = int(components.max()) + 1
    cosines, stale = np.full((len(vectors), count), -2, np.float32), np.arange(count)
    for _ in range(REFINING_ROUNDS):
        means = component_means(vectors, np.where(np.isin(components, stale), components, NONE), count)
        cosines[:, stale] = np.where(np.isin(stale, components), vectors @ means[stale].T, -2)
        moved = np.where(pinned == NONE, cosines.argmax(axis=1), pinned)
        if not (has_moved := moved != components).any():
            break
        # After the first round few components change, and only their means are worked out again.
        stale = np.setdiff1d([components[has_moved], moved[has_moved]], [NONE])
        components = moved
    return components
