"""Clusters that hold from one group of footage to the next: each clip is judged from the other groups alone.

A cluster that rests on an actor, a scene or chance gets no support from them, and loses its clips.
"""

import numpy as np
import torch

from ncd.methods.ridge import kernel
from ncd.training.data import UNLABELLED

PENALTY = 0.5
# A cluster with less than this share outside a group cannot be checked from the others, so its clips there stay.
MIN_SHARE_ELSEWHERE = 1 / 3


class CrossCheck:
    """Kernel ridge regression that leaves out one group at a time, solved once for any labels."""

    def __init__(self, vectors: torch.Tensor, groups: np.ndarray) -> None:
        self._groups = np.unique(groups, return_inverse=True)[1] if len(set(groups)) > 1 else np.arange(len(groups))
        identity = np.eye(len(vectors))
        inverse = np.linalg.inv(kernel(vectors, vectors).double().numpy() + PENALTY * identity)
        self._smoother = identity
        for group in range(self._groups.max() + 1):
            rows = np.flatnonzero(self._groups == group)
            self._smoother[rows] -= np.linalg.solve(inverse[np.ix_(rows, rows)], inverse[rows])

    def relabelled(
        self, clusters: np.ndarray, rounds: int, keep_count: bool, pinned: np.ndarray | None = None
    ) -> np.ndarray:
        """With `keep_count` it stops before a cluster empties. Those `pinned` to a cluster stay in it."""
        for _ in range(rounds):
            numbers, places, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
            members = np.eye(len(numbers))[places]
            scores = self._smoother @ members
            # Each cluster's mean score is subtracted, or large clusters would swallow small ones.
            guesses = numbers[(scores - scores.mean(axis=0)).argmax(axis=1)]
            _, pairs, together = np.unique([self._groups, places], axis=1, return_inverse=True, return_counts=True)
            is_judged = 1 - together[pairs] / sizes[places] >= MIN_SHARE_ELSEWHERE
            if pinned is not None:
                is_judged &= pinned == UNLABELLED
            moved = np.where(is_judged, guesses, clusters)
            if keep_count and len(set(moved)) < len(numbers):
                break
            clusters = moved
        return clusters
