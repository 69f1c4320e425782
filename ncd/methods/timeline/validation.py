"""Leaving recordings out in turn: the timelines that tell how good a model is, and all that is fitted to them."""

from collections.abc import Hashable, Sequence

import numpy as np

from ncd.features.steps.table import Steps
from ncd.methods.timeline.classifier import StepClassifier
from ncd.methods.timeline.confidence import Calibration
from ncd.methods.timeline.labels import NONE, StepLabels, runs
from ncd.methods.timeline.novelty import Novelty
from ncd.methods.timeline.segmenter import Reading, Segmenter
from ncd.methods.timeline.space import StepSpace, evenly

# Appearance mostly tells who is filmed. It leads only where shape and motion clearly fail, as with a moving camera.
APPEARANCE_WEIGHTS = (0.5, 4.0)
TRIAL_EXAMPLES = 600
HIDDEN_CLASSES_A_FOLD, HIDDEN_STEPS = 2, 100


def draw_folds(recordings: Sequence[Steps], labels: StepLabels, groups: Sequence[Hashable], count: int) -> np.ndarray:
    """The fold of each step. If one group holds all the labels, its time is cut between spans instead."""
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    group = np.repeat([numbers[each] for each in groups], [len(steps) for steps in recordings])
    sizes = np.bincount(group, labels.given != NONE)
    if np.count_nonzero(sizes) > 1:
        # Dealt out in order of their labelled time, so that the folds have about as much each.
        return np.asarray(np.argsort(np.argsort(-sizes, stable=True))[group] % min(count, np.count_nonzero(sizes)))
    starts = runs(labels.given, labels.starts_shot)[:, 0]
    parts = np.array_split(starts[labels.given[starts] != NONE], count)
    return np.searchsorted([part[0] for part in parts[1:] if len(part)], np.arange(len(group)), side="right")


def choose_space(recordings: Sequence[Steps], labels: StepLabels, folds: np.ndarray) -> StepSpace:
    """The first of `APPEARANCE_WEIGHTS`, unless the second judges left-out spans better beyond doubt."""
    spaces = [StepSpace.fit(recordings, weight) for weight in APPEARANCE_WEIGHTS]
    spans = np.cumsum(np.append(True, np.diff(labels.given) != 0) | labels.starts_shot)
    gains: list[float] = []
    for is_out in _usable(labels, folds):
        rows = evenly(np.flatnonzero(is_out & (labels.given != NONE)), TRIAL_EXAMPLES)
        right = []
        for space in spaces:
            trial = StepClassifier.fit(space, recordings, labels.without(is_out), limit=TRIAL_EXAMPLES)
            evidence = trial.evidence(space.vectors_of(recordings, rows))
            right.append(evidence.mean(axis=2).argmax(axis=1) == labels.given[rows])
        gains += [(1.0 * right[1] - right[0])[spans[rows] == span].mean() for span in np.unique(spans[rows])]
    return spaces[bool(np.sum(gains) > 2 * np.linalg.norm(gains))]


def leave_out(
    space: StepSpace, recordings: Sequence[Steps], labels: StepLabels, folds: np.ndarray, unknown_share: float
) -> tuple[Calibration, Reading]:
    """Each step is read by a model that has not seen its fold. The path is NONE where there is no such model."""
    pooled = Reading(np.full(len(folds), NONE), np.zeros((len(folds), len(labels.classes))), np.zeros(len(folds)))
    truth, hidden = np.full(len(folds), NONE), [np.zeros(0)]
    for fold, is_out in enumerate(_usable(labels, folds)):
        kept = labels.without(is_out)
        segmenter = Segmenter.fit(space, recordings, kept)
        is_known = is_out & np.isin(labels.given, kept.given)
        truth[is_known] = labels.given[is_known]
        for steps, own in zip(recordings, labels.recordings, strict=True):
            if (mine := is_out[own]).any():
                for column, values in zip(pooled, segmenter.read(steps), strict=True):
                    column[own][mine] = values[mine]
        # Each fold tells of a few classes how novel they would be, had they never been taught.
        present, classifier = np.setdiff1d(truth[is_out], [NONE, labels.idle]), segmenter.classifier
        for number in np.roll(present, -fold * HIDDEN_CLASSES_A_FOLD)[:HIDDEN_CLASSES_A_FOLD]:
            if len(others := classifier.examples[classifier.classes != number]):
                rows = evenly(np.flatnonzero(is_out & (truth == number)), HIDDEN_STEPS)
                hidden.append(Novelty(others)(space.vectors_of(recordings, rows)))
    return Calibration.fit(pooled, labels.starts_shot, truth, np.concatenate(hidden), unknown_share), pooled


def _usable(labels: StepLabels, folds: np.ndarray) -> list[np.ndarray]:
    """The steps of each fold that leaves some labels to learn from."""
    masks = (folds == fold for fold in np.unique(folds))
    return [is_out for is_out in masks if (labels.given[~is_out] != NONE).any()]
