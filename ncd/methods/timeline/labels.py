"""From spans of time to the labels of steps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np

from ncd.datasets.labelled_time import LabelledSpan, flattened
from ncd.datasets.names import IDLE, IGNORED, folded, natural_order
from ncd.features.steps.table import Steps

NONE = -1
# A span this short that touches no other is a moment. It does not tell when its action began or ended.
MAX_MOMENT_STEPS = 3
# A moment also stands for this many steps on either side.
MOMENT_REACH = 2
# The scene must stay empty for this many steps, since an actor may pass out of the picture for a moment.
MIN_IDLE_STEPS = 4
# A class whose labelled time is this empty is the user's own name for the empty scene.
MIN_EMPTY_SHARE = 0.8
# Annotations seldom meet exactly.
MAX_GAP_STEPS = 4


@dataclass(frozen=True, eq=False)
class StepLabels:
    """An entry for each step of all the recordings, one after another."""

    classes: list[str]
    idle: int  # the class of the empty scene
    given: np.ndarray  # the class that a span gives, or NONE
    taught: np.ndarray  # also the steps around a moment, and the empty scene
    progress: np.ndarray  # through a bout, from -1 to 1; 0 where that is not known
    in_bout: np.ndarray  # it lies in a span that is no moment, or in the empty scene
    is_ignored: np.ndarray
    starts_shot: np.ndarray
    recordings: list[slice]  # the steps of each

    @classmethod
    def of(cls, recordings: Sequence[Steps], spans: Sequence[Sequence[LabelledSpan]]) -> "StepLabels":
        names = sorted({span.label for own in spans for span in own} - {IGNORED}, key=natural_order)
        numbers = {name: number for number, name in enumerate([*names, IGNORED])}
        given = np.concatenate([_numbered(*pair, numbers) for pair in zip(recordings, spans, strict=True)])
        starts_shot, is_empty, is_blank = (
            np.concatenate([getattr(steps, name) for steps in recordings])
            for name in ("starts_shot", "is_empty", "is_blank")
        )
        is_ignored = is_blank | (given == numbers[IGNORED])
        present = np.unique(given[~is_ignored & (given != NONE)])
        classes = [names[number] for number in present]
        given = np.where(is_ignored | (given == NONE), NONE, np.searchsorted(present, given))
        idle = _idle_class(classes, given, is_empty)

        taught, progress, in_bout = given.copy(), np.zeros(len(given), np.float32), given != NONE
        shots, is_free = np.cumsum(starts_shot), (given == NONE) & ~is_ignored
        moments = []
        for start, stop in runs(given, starts_shot):
            beside = [step for step in (start - 1, stop) if 0 <= step < len(given) and shots[step] == shots[start]]
            if given[start] != NONE and stop - start <= MAX_MOMENT_STEPS and (given[beside] == NONE).all():
                moments.append((start, stop - 1))
                in_bout[start:stop] = False
            elif given[start] != NONE:
                progress[start:stop] = (2 * np.arange(stop - start) + 1) / (stop - start) - 1
        for distance in range(MOMENT_REACH, 0, -1):
            for first, last in moments:
                for step in (last - distance, first + distance):
                    if 0 <= step < len(given) and is_free[step] and shots[step] == shots[first]:
                        taught[step] = given[first]
        is_idle = is_empty & is_free & (taught == NONE)
        is_idle &= run_lengths(is_idle, starts_shot) >= MIN_IDLE_STEPS
        taught[is_idle], in_bout[is_idle] = idle, True
        classes += [IDLE] * (idle == len(classes))
        own = [slice(*ends) for ends in pairwise(accumulate(map(len, recordings), initial=0))]
        return cls(classes, idle, given, taught, progress, in_bout, is_ignored, starts_shot, own)

    def without(self, steps: np.ndarray) -> "StepLabels":
        """As if that time had never been filmed."""
        given, taught = (np.where(steps, NONE, labels) for labels in (self.given, self.taught))
        return replace(
            self, given=given, taught=taught, in_bout=self.in_bout & ~steps, is_ignored=self.is_ignored | steps
        )

    def span_counts(self) -> np.ndarray:
        """For each class."""
        kinds = self.given[runs(self.given, self.starts_shot)[:, 0]]
        return np.bincount(kinds[kinds != NONE], minlength=len(self.classes))

    def bouts(self, others: np.ndarray | int = NONE) -> tuple[np.ndarray, np.ndarray]:
        """The class and the length of each, and the pairs of classes that follow each other.

        `others` are the classes of the steps that lie in no known bout.
        """
        labels, shots = np.where(self.in_bout, self.taught, others), np.cumsum(self.starts_shot)
        starts, stops = runs(labels, self.starts_shot).T
        starts, stops = (ends[labels[starts] != NONE] for ends in (starts, stops))
        follows = (starts[1:] - stops[:-1] <= MAX_GAP_STEPS) & (shots[starts[1:]] == shots[starts[:-1]])
        kinds = labels[starts]
        return np.stack([kinds, stops - starts], axis=1), np.stack([kinds[:-1], kinds[1:]], axis=1)[follows]


def runs(values: np.ndarray, breaks: np.ndarray) -> np.ndarray:
    """`[runs, 2]`: where each run of one value starts and stops. One also starts at each of the `breaks`."""
    starts = np.flatnonzero(breaks | np.append(True, values[1:] != values[:-1]))
    return np.stack([starts, np.append(starts[1:], len(values))], axis=1)


def run_lengths(values: np.ndarray, breaks: np.ndarray) -> np.ndarray:
    """For each step, the length of the run that it lies in."""
    lengths = np.diff(runs(values, breaks))[:, 0]
    return lengths.repeat(lengths)


def _numbered(steps: Steps, spans: Sequence[LabelledSpan], numbers: dict[str, int]) -> np.ndarray:
    """A step has the label of its middle. A span too short to hold a middle takes the step that it lies in."""
    labels, middles, slivers = np.full(len(steps), NONE), steps.seconds.mean(axis=1), []
    for start, end, label in flattened(spans):
        first, stop = np.searchsorted(middles, [start, end])
        labels[first:stop] = numbers[label]
        if first == stop:
            slivers.append(((start + end) / 2, numbers[label]))
    for seconds, number in slivers:
        step = np.searchsorted(steps.seconds[:, 1], seconds, side="right")
        if step < len(steps) and steps.seconds[step, 0] <= seconds:
            labels[step] = number
    return labels


def _idle_class(classes: list[str], given: np.ndarray, is_empty: np.ndarray) -> int:
    names = [folded(name) for name in classes]
    if IDLE in names:
        return names.index(IDLE)
    shares = [is_empty[given == number].mean() for number in range(len(classes))]
    return int(np.argmax(shares)) if max(shares, default=0) > MIN_EMPTY_SHARE else len(classes)
