"""Judging single steps by kernel ridge regression."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, cholesky

from ncd.features.steps.table import Steps
from ncd.methods.timeline.durations import PHASES
from ncd.methods.timeline.labels import NONE, StepLabels, run_lengths
from ncd.methods.timeline.space import StepSpace, evenly

# The cost is cubic in these. Frequent classes are thinned first, and neighbouring steps are much alike.
MAX_EXAMPLES = 3000
# The empty scene is easy, and often most of the footage.
MAX_FOUND_IDLE_SHARE, MIN_FOUND_IDLE = 0.1, 10
# Of an example in a short span. It grows with the root of a span's length, so one long bout does not stand for many.
NOISE, SHORT_SPAN_STEPS = 1.0, 5
# At 1 all the classes would count the same, and at 0 all the steps.
BALANCE = 0.85
# From the regression's outputs, which lie near 0 and 1, to log likelihoods.
SHARPNESS = 6.5
PHASE_SLOPES = np.linspace(-0.5, 0.5, PHASES, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class StepClassifier:
    space: StepSpace
    examples: np.ndarray  # their vectors
    classes: np.ndarray  # of the examples
    weights: np.ndarray  # `[examples, 2 * classes]`: for each class, and for how far on its bout is

    @classmethod
    def fit(
        cls,
        space: StepSpace,
        recordings: Sequence[Steps],
        labels: StepLabels,
        guesses: np.ndarray | int = NONE,
        limit: int = MAX_EXAMPLES,
    ) -> "StepClassifier":
        """`guesses` are classes for steps that are not taught."""
        known = np.where(labels.taught == NONE, guesses, labels.taught)
        rows = _thinned(known, labels.in_bout & (labels.given == NONE), len(labels.classes), limit)
        examples, classes = space.vectors_of(recordings, rows), known[rows]
        spans = np.cumsum(np.append(True, known[1:] != known[:-1]) | labels.starts_shot)[rows]
        importance = np.sqrt(
            SHORT_SPAN_STEPS / run_lengths(spans, np.zeros(len(rows), bool)).clip(min=SHORT_SPAN_STEPS)
        )
        balance = np.bincount(classes, importance)[classes] ** -BALANCE
        noise = NOISE * np.average(balance, weights=importance) / (balance * importance)
        members = np.eye(len(labels.classes), dtype=np.float32)[classes]
        weights = cho_solve(
            (covariance_factor(examples, noise), True), np.hstack([members, members * labels.progress[rows, None]])
        )
        return cls(space, examples, classes, weights)

    @property
    def is_taught(self) -> np.ndarray:
        """For each class."""
        return np.isin(np.arange(self.weights.shape[1] // 2), self.classes)

    def evidence(self, vectors: np.ndarray) -> np.ndarray:
        """`[steps, classes, PHASES]`: log likelihoods."""
        outputs, progress = np.split(kernel(vectors, self.examples) @ self.weights, 2, axis=1)
        return np.asarray(
            SHARPNESS * (np.where(self.is_taught, outputs, -5)[..., None] + progress[..., None] * PHASE_SLOPES)
        )


def kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    exponent = 2 * first @ second.T
    exponent -= np.square(first).sum(axis=1)[:, None]
    exponent -= np.square(second).sum(axis=1)
    # Bounded below, because arithmetic on subnormal numbers is very slow.
    return np.asarray(np.exp(exponent.clip(-20, 0, out=exponent), out=exponent))


def covariance_factor(examples: np.ndarray, noise: float | np.ndarray) -> np.ndarray:
    covariance = kernel(examples, examples)
    covariance[np.diag_indices_from(covariance)] += noise
    return np.asarray(cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False))


def _thinned(classes: np.ndarray, is_found: np.ndarray, count: int, total: int) -> np.ndarray:
    """About `total` steps at most, evenly spread over each class's. `is_found` marks the empty scene."""
    pools = [np.flatnonzero((classes == number) & ~is_found) for number in range(count)]
    totals = np.minimum.outer(np.arange(1, total + 1), [len(pool) for pool in pools]).sum(axis=1)
    chosen = [evenly(pool, max(int(np.sum(totals <= total)), 1)) for pool in pools]
    found = evenly(np.flatnonzero(is_found), max(int(MAX_FOUND_IDLE_SHARE * sum(map(len, chosen))), MIN_FOUND_IDLE))
    return np.sort(np.concatenate([*chosen, found]))
