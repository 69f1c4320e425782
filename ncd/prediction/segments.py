"""What a prediction says, and how the windows of a recording become the segments of its timeline."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby, pairwise
from operator import attrgetter

import torch

from ncd.prediction.windows import Place


@dataclass(frozen=True)
class Verdict:
    label: str  # a class, or UNKNOWN
    confidence: float  # in the label, from 0 to 1
    best_class: str | None  # the likeliest class, also when the label is UNKNOWN; None if the model has no class


@dataclass(frozen=True)
class TimedVerdict(Verdict):
    """A segment of a video, timed from its first frame."""

    start_seconds: float
    end_seconds: float


@dataclass(frozen=True)
class Reading:
    """What the model made of one window."""

    place: Place
    vector: torch.Tensor
    probabilities: torch.Tensor


def timeline_segments(readings: Iterable[Reading], judge: Callable[[torch.Tensor], Verdict]) -> Iterator[TimedVerdict]:
    """Segments that follow each other with no gap, each with another label than the one before."""
    shots = groupby(readings, attrgetter("place.shot"))
    pieces = chain.from_iterable(_judged(shot, judge) for _, shot in shots)
    return (_joined(label, run) for label, run in groupby(pieces, attrgetter("label")))


def _judged(shot: Iterable[Reading], judge: Callable[[torch.Tensor], Verdict]) -> Iterator[TimedVerdict]:
    """Each window of one shot speaks for the time that is nearer to its middle than to another's."""
    for (before, reading), (_, after) in pairwise(pairwise(chain([None], shot, [None]))):
        assert reading is not None
        place = reading.place
        yield TimedVerdict(
            **vars(judge(_smoothed(reading, [other for other in (before, after) if other]))),
            start_seconds=(before.place.middle_seconds + place.middle_seconds) / 2 if before else place.start_seconds,
            end_seconds=(place.middle_seconds + after.place.middle_seconds) / 2 if after else place.end_seconds,
        )


def _smoothed(reading: Reading, neighbours: list[Reading]) -> torch.Tensor:
    """A neighbour counts by the chance that it shows the same class: it settles a doubt, but blurs no change.

    Vectors are averaged, not probabilities, so that the unknown score is smoothed too and keeps its threshold.
    """
    weights = torch.tensor([1.0, *(float(reading.probabilities @ other.probabilities) for other in neighbours)])
    return weights @ torch.stack([each.vector for each in (reading, *neighbours)]) / weights.sum()


def _joined(label: str, run: Iterator[TimedVerdict]) -> TimedVerdict:
    first = last = next(run)
    seconds_by_class: dict[str | None, float] = defaultdict(float)
    confident_seconds = 0.0
    for last in chain([first], run):
        seconds_by_class[last.best_class] += last.end_seconds - last.start_seconds
        confident_seconds += last.confidence * (last.end_seconds - last.start_seconds)
    seconds = sum(seconds_by_class.values())
    confidence = confident_seconds / seconds if seconds else first.confidence
    best_class = max(seconds_by_class, key=seconds_by_class.__getitem__)
    return TimedVerdict(label, confidence, best_class, first.start_seconds, last.end_seconds)
