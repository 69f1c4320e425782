"""When to say `unknown`, and probabilities that mean what they say. Both are fitted to time left out of training."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.special import expit, softmax

from ncd.methods.timeline.labels import runs
from ncd.methods.timeline.novelty import LEAST_NOVELTY
from ncd.methods.timeline.segmenter import Reading

# A stretch is unknown if its novelty passes the threshold somewhere, and nowhere lies further than this below it.
HYSTERESIS = 0.2
MIN_UNKNOWN_STEPS = 2
INSIDE_MARGIN = 0.2
THRESHOLDS = np.linspace(LEAST_NOVELTY, 0, 921)
# A class such as a fall is unlike even its own examples. It is allowed the novelty of this share of its steps.
ALLOWED_SHARE = 0.9
TEMPERATURES = np.geomspace(0.3, 12, 17)
BLENDS = (0.0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6)
# With fewer left-out steps than this, the defaults are the better guess.
MIN_STEPS = 10
MAX_STEPS = 20_000
# A few dozen answers, picked for being hard, move the temperature and the blend only a little from their defaults.
PRIOR_WEIGHT = 320
MIN_SLOPE = 0.5


@dataclass(frozen=True)
class Calibration:
    allowances: list[float]  # of novelty, for each class
    threshold: float = -0.2
    # The log odds that a step is in none of the classes are linear in its novelty.
    slope: float = 2.0
    intercept: float = 0.0
    temperature: float = 3.0
    blend: float = 0.1  # with equal probabilities, for the errors that no evidence foretells

    @classmethod
    def fit(
        cls, reading: Reading, starts_shot: np.ndarray, truth: np.ndarray, hidden: np.ndarray, unknown_share: float
    ) -> "Calibration":
        """`truth` is negative where a step is not to be judged. `hidden` is the novelty of classes left untaught."""
        count, is_known = reading.posteriors.shape[1], truth >= 0
        # With no share to be flagged, nothing is, however little is known.
        fitted = cls([0.0] * count) if unknown_share else cls([0.0] * count, THRESHOLDS[-1])
        if is_known.sum() < MIN_STEPS:
            return fitted
        usual = np.quantile(reading.novelty[is_known], ALLOWED_SHARE)
        rights = (reading.novelty[(truth == number) & (reading.path == number)] for number in range(count))
        allowances = [max(float(np.quantile(own, ALLOWED_SHARE) - usual), 0) if len(own) else 0 for own in rights]
        fitted = replace(fitted, allowances=allowances)

        def is_rare(threshold: float) -> bool:
            flagged = replace(fitted, threshold=threshold).is_unknown(reading, starts_shot)
            return bool(flagged[is_known].mean() <= unknown_share)

        if unknown_share:
            fitted = replace(fitted, threshold=float(THRESHOLDS[bisect_left(THRESHOLDS[:-1], True, key=is_rare)]))
        fitted = fitted._with_odds(fitted._novelty(reading)[is_known], hidden)
        rows = np.flatnonzero(is_known & ~fitted.is_unknown(reading, starts_shot))
        rows = rows[:: 1 + len(rows) // MAX_STEPS]
        return fitted._with_temperature(Reading(*(column[rows] for column in reading)), truth[rows])

    def is_unknown(self, reading: Reading, starts_shot: np.ndarray) -> np.ndarray:
        novelty = self._novelty(reading)
        is_high = novelty > self.threshold - HYSTERESIS
        starts, stops = runs(is_high, starts_shot).T
        segments = np.cumsum(np.append(True, np.diff(reading.path) != 0) | starts_shot)
        # A lapse in the middle of a segment needs more proof than a stretch that begins or ends one.
        is_inside = segments[np.maximum(starts - 1, 0)] == segments[np.minimum(stops, len(segments) - 1)]
        is_inside &= (starts > 0) & (stops < len(segments))
        is_novel = np.maximum.reduceat(novelty, starts) > self.threshold + INSIDE_MARGIN * is_inside
        return np.asarray((is_novel & (stops - starts >= MIN_UNKNOWN_STEPS)).repeat(stops - starts))

    def probabilities(self, reading: Reading) -> np.ndarray:
        """`[steps, classes + 1]`, with `unknown` last."""
        outside = expit(self.slope * self._novelty(reading) + self.intercept)[:, None]
        tempered = softmax(np.log(reading.posteriors + 1e-12) / self.temperature, axis=1)
        return np.hstack([(1 - outside) * ((1 - self.blend) * tempered + self.blend / tempered.shape[1]), outside])

    def _novelty(self, reading: Reading) -> np.ndarray:
        return np.asarray(reading.novelty - np.array(self.allowances)[reading.path])

    def _with_odds(self, known: np.ndarray, hidden: np.ndarray) -> "Calibration":
        """Actions with no name are taken to fill as much time as an average class does."""
        from sklearn.linear_model import LogisticRegression

        if len(hidden) < MIN_STEPS:
            return replace(self, intercept=float(-self.slope * np.quantile(known, ALLOWED_SHARE) - 1))
        is_hidden = np.arange(len(known) + len(hidden)) >= len(known)
        weights = np.where(is_hidden, len(known) / len(self.allowances) / len(hidden), 1)
        fitted = LogisticRegression(C=100).fit(np.concatenate([known, hidden])[:, None], is_hidden, weights)
        slope = max(float(fitted.coef_[0, 0]), MIN_SLOPE)
        return replace(
            self, slope=slope, intercept=float(fitted.intercept_[0] + (fitted.coef_[0, 0] - slope) * known.mean())
        )

    def _with_temperature(self, reading: Reading, truth: np.ndarray) -> "Calibration":
        """So that the probability of the class on the timeline is the chance that it is the true one."""

        def loss(trial: Calibration) -> float:
            stated = trial.probabilities(reading)[np.arange(len(truth)), reading.path]
            surprise = -np.log(np.where(reading.path == truth, stated, 1 - stated) + 1e-4).sum()
            departure = np.log(trial.temperature / self.temperature) ** 2 + (4 * (trial.blend - self.blend)) ** 2
            return float(surprise + PRIOR_WEIGHT / len(truth) * departure)

        if len(truth) < MIN_STEPS:
            return self
        return min((replace(self, temperature=float(t), blend=b) for t, b in product(TEMPERATURES, BLENDS)), key=loss)
