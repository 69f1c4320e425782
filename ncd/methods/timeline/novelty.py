"""How far a step lies from all examples: the variance that they leave to a Gaussian process there."""

import numpy as np
from scipy.linalg import solve_triangular

from ncd.methods.timeline.classifier import covariance_factor, kernel

NOISE = 0.3
MIN_VARIANCE = 0.01
LEAST_NOVELTY = float(np.log(MIN_VARIANCE))


class Novelty:
    def __init__(self, examples: np.ndarray) -> None:
        self._examples, self._factor = examples, covariance_factor(examples, NOISE)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        """The variance's logarithm, from `LEAST_NOVELTY` up to 0."""
        return np.asarray(np.log((1 - np.square(self.explained(vectors)).sum(axis=0)).clip(min=MIN_VARIANCE)))

    def explained(self, vectors: np.ndarray) -> np.ndarray:
        """`[examples, steps]`. Its product with itself is the covariance that the examples settle."""
        similarities = kernel(vectors, self._examples).T
        return np.asarray(solve_triangular(self._factor, similarities, lower=True, check_finite=False))
