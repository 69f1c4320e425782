"""From a recording's steps to a class for each: the classifier, the empty scene and the durations together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from ncd.features.steps.table import Steps
from ncd.methods.timeline.classifier import StepClassifier
from ncd.methods.timeline.durations import learn_transitions, likeliest_classes, posteriors
from ncd.methods.timeline.labels import MIN_IDLE_STEPS, NONE, StepLabels, run_lengths
from ncd.methods.timeline.novelty import LEAST_NOVELTY, Novelty
from ncd.methods.timeline.space import StepSpace, evenly

STEPS_AT_ONCE = 2048
# The empty scene looks the same everywhere, so the classifier is surer of idle time than it should be.
IDLE_PENALTY = 3.0
# A scene that stays empty for this many steps is idle, whatever the classifier says.
SURELY_IDLE_STEPS = 16
# A log likelihood that outweighs the classifier's.
CERTAIN = 10.0
# A class that is known by moments alone takes in every third step that it is predicted for, up to this many.
MAX_GUESSES = 200


class Reading(NamedTuple):
    """A row for each step."""

    path: np.ndarray  # the class on the likeliest timeline
    posteriors: np.ndarray  # `[steps, classes]`, given that the step is in one of them
    novelty: np.ndarray


@dataclass(frozen=True, eq=False)
class Segmenter:
    classifier: StepClassifier
    idle: int
    transitions: np.ndarray

    @classmethod
    def fit(cls, space: StepSpace, recordings: Sequence[Steps], labels: StepLabels) -> "Segmenter":
        """Where labels are single moments, its first predictions fill in the bouts, and it learns again from those."""
        count, is_given = len(labels.classes), labels.given != NONE
        classifier = StepClassifier.fit(space, recordings, labels)
        first = cls(classifier, labels.idle, learn_transitions(*labels.bouts(), count))
        in_bouts = np.bincount(labels.given[is_given], np.where(labels.in_bout[is_given], 1, -1), count)
        if not len(by_moments := np.flatnonzero(in_bouts < 0)):
            return first
        path, guesses = np.full((2, len(is_given)), NONE)
        for steps, own in zip(recordings, labels.recordings, strict=True):
            if not labels.is_ignored[own].all():
                evidence = first._evidence(steps)
                evidence[is_given[own], labels.given[own][is_given[own]]] += CERTAIN
                path[own] = np.where(labels.is_ignored[own], NONE, first._path(steps, evidence))
        is_open = (labels.taught == NONE) & np.concatenate([steps.is_varied for steps in recordings])
        for number in by_moments:
            guesses[evenly(np.flatnonzero(is_open & (path == number))[::3], MAX_GUESSES)] = number
        classifier = StepClassifier.fit(space, recordings, labels, guesses)
        return replace(first, classifier=classifier, transitions=learn_transitions(*labels.bouts(path), count))

    @cached_property
    def novelty(self) -> Novelty:
        return Novelty(self.classifier.examples)

    def read(self, steps: Steps) -> Reading:
        evidence = self._evidence(steps)
        novelty = np.concatenate([self.novelty(vectors) for vectors in self._chunks(steps)])
        novelty = np.concatenate([uniform_filter1d(novelty[shot], 3, mode="nearest") for shot in steps.shots])
        return Reading(
            self._path(steps, evidence),
            np.concatenate([posteriors(evidence[shot], self.transitions) for shot in steps.shots]),
            # Nothing in the empty scene is new, even if it was never seen empty.
            np.where(steps.is_empty, LEAST_NOVELTY, novelty),
        )

    def _chunks(self, steps: Steps) -> Iterator[np.ndarray]:
        for rows in np.split(np.arange(len(steps)), range(STEPS_AT_ONCE, len(steps), STEPS_AT_ONCE)):
            yield self.classifier.space.vectors(steps, rows)

    def _path(self, steps: Steps, evidence: np.ndarray) -> np.ndarray:
        return np.concatenate([likeliest_classes(evidence[shot], self.transitions) for shot in steps.shots])

    def _evidence(self, steps: Steps) -> np.ndarray:
        evidence = np.concatenate([self.classifier.evidence(vectors) for vectors in self._chunks(steps)])
        evidence[:, self.idle] -= IDLE_PENALTY
        needed = SURELY_IDLE_STEPS if self.classifier.is_taught[self.idle] else MIN_IDLE_STEPS
        is_idle = steps.is_empty & (run_lengths(steps.is_empty, steps.starts_shot) >= needed)
        evidence[is_idle, self.idle] = evidence[is_idle].max(axis=(1, 2))[:, None] + CERTAIN / 2
        return evidence
