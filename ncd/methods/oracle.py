"""The stand-in for a person with the labels. It is the only way from hidden labels into a model, and it counts."""

from collections.abc import Collection, Sequence

import numpy as np


class Oracle:
    def __init__(self, truth: Sequence[str | None]) -> None:
        """`truth` gives the class of each training row, or None where nobody knows it."""
        self._classes = {row: name for row, name in enumerate(truth) if name is not None}
        self.answers: list[str] = []

    def ask(self, row: int) -> str | None:
        """The class of one clip. None, at no cost, for a clip that nobody has labelled."""
        if row not in self._classes:
            return None
        self.answers.append(self._classes[row])
        return self._classes[row]

    def stream(self, clips_per_class: int, seed: int) -> np.ndarray:
        """P-ODN's incremental set: rows of that many clips of every class, known or not, in random order."""
        return np.random.default_rng(seed).permutation(self.examples(clips_per_class, (), seed))

    def examples(self, clips_per_class: int, leaving_out: Collection[object], seed: int) -> np.ndarray:
        by_class: dict[str, list[int]] = {}
        for row in np.random.default_rng(seed).permutation(list(self._classes)).tolist():
            if self._classes[row] not in leaving_out:
                by_class.setdefault(self._classes[row], []).append(row)
        return np.array([row for rows in by_class.values() for row in rows[:clips_per_class]], int)
