"""The vector of a step: its features and those around it, on one scale."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ncd.features.steps.table import APPEARANCE, LIMBS, MOTION, POSTURE, SHAPE, Steps

# Posture and limbs depend on where the camera stands, so they count for less.
STREAM_WEIGHTS = {SHAPE: 1.0, POSTURE: 0.4, MOTION: 1.7, LIMBS: 0.5}
APPEARANCE_AXES = 24
REACH = 14
MAX_FITTED_STEPS = 20_000
# A measure that hardly varied in training must not outweigh all others when it does.
MIN_DEVIATION = 0.02


def _mean(first: int, last: int) -> np.ndarray:
    offsets = np.arange(-REACH, REACH + 1)
    return np.asarray(((first <= offsets) & (offsets <= last)) / (last - first + 1), np.float32)


# The parts of a vector, as weights of the steps around: the step itself, ever longer means on either side, and two
# changes from before to after, which tell sitting down from standing up.
CONTEXT = np.stack(
    [
        1.5 * _mean(0, 0),
        *(_mean(-2, -1), _mean(1, 2), 0.7 * _mean(-6, -3), 0.7 * _mean(3, 6), 0.5 * _mean(-14, -7), 0.5 * _mean(7, 14)),
        *(_mean(1, 2) - _mean(-2, -1), _mean(1, 6) - _mean(-6, -1)),
    ]
)


@dataclass(frozen=True, eq=False)
class StepSpace:
    mean: np.ndarray
    projection: np.ndarray

    @classmethod
    def fit(cls, recordings: Sequence[Steps], appearance_weight: float) -> "StepSpace":
        """Two steps of the recordings then lie at a squared distance of 1 on average."""
        rows = evenly(np.flatnonzero(np.concatenate([steps.is_varied for steps in recordings])), MAX_FITTED_STEPS)
        values = np.vstack([_values(*part) for part in by_recording(recordings, rows)])
        weights = np.concatenate([np.full(recordings[0].streams[n].shape[1], w) for n, w in STREAM_WEIGHTS.items()])
        measures, appearance = np.split(values - values.mean(axis=0), [len(weights)], axis=1)
        variances, axes = (part[..., -APPEARANCE_AXES:] for part in np.linalg.eigh(appearance.T @ appearance))
        # Halfway to whitened, so that the first few axes do not decide alone.
        axes = axes / variances.clip(min=1e-6 * variances[-1] + 1e-12) ** 0.25
        projection = np.zeros((values.shape[1], len(weights) + axes.shape[1]), np.float32)
        projection[: len(weights), : len(weights)] = np.diag(weights / measures.std(axis=0).clip(min=MIN_DEVIATION))
        projection[len(weights) :, len(weights) :] = appearance_weight * axes / ((appearance @ axes).std() or np.inf)
        spread = cls(values.mean(axis=0), projection).vectors_of(recordings, evenly(rows, 1000)).var(axis=0).sum()
        return cls(values.mean(axis=0), projection / np.sqrt(2 * max(spread, np.float32(1))))

    def vectors(self, steps: Steps, rows: np.ndarray) -> np.ndarray:
        """The context stops at the ends of a shot, whose first or last step is repeated."""
        starts = np.flatnonzero(steps.starts_shot)
        shot = np.searchsorted(starts, rows, side="right") - 1
        around = rows[:, None] + np.arange(-REACH, REACH + 1)
        around = around.clip(starts[shot, None], np.append(starts[1:], len(steps))[shot, None] - 1)
        needed, places = np.unique(around, return_inverse=True)
        projected = (_values(steps, needed) - self.mean) @ self.projection
        return (CONTEXT @ projected[places.reshape(around.shape)]).reshape(len(rows), len(CONTEXT) * projected.shape[1])

    def vectors_of(self, recordings: Sequence[Steps], rows: np.ndarray) -> np.ndarray:
        return np.vstack([self.vectors(*part) for part in by_recording(recordings, rows)])


def by_recording(recordings: Sequence[Steps], rows: np.ndarray) -> list[tuple[Steps, np.ndarray]]:
    """Each recording with its own rows, from rising rows that count through all the recordings."""
    starts = np.cumsum([0, *map(len, recordings)])
    parts = zip(recordings, np.split(rows, np.searchsorted(rows, starts[1:-1])), starts, strict=False)
    return [(steps, own - start) for steps, own, start in parts]


def evenly(rows: np.ndarray, limit: int) -> np.ndarray:
    return rows if len(rows) <= limit else rows[np.linspace(0, len(rows) - 1, limit).round().astype(int)]


def _values(steps: Steps, rows: np.ndarray) -> np.ndarray:
    return np.hstack([steps.streams[name][rows] for name in (*STREAM_WEIGHTS, APPEARANCE)], dtype=np.float32)
