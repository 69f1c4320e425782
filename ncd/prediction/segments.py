"""What a prediction says, and how the windows of a recording become the segments of its timeline."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby, pairwise
from operator import attrgetter
from pathlib import Path

import numpy as np
import torch

from ncd.prediction.windows import Place


@dataclass(frozen=True)
class Verdict:
    label: str  # a class, or UNKNOWN
    confidence: float  # in the label, from 0 to 1
    best_class: str | None  # the likeliest class, also when the label is UNKNOWN; None if the model has no class


@dataclass(frozen=True)
class TimedVerdict(Verdict):
    """A segment of a video, on the player's clock."""

    start_seconds: float
    end_seconds: float


@dataclass(frozen=True, eq=False)
class Timeline:
    """All that was predicted for one video. A video that is judged whole has one step."""

    video: Path
    segments: list[TimedVerdict]  # in order of time; there are none in pauses and holes
    labels: list[str]  # all that the model can answer, with UNKNOWN last
    step_seconds: np.ndarray  # `[steps, 2]`: the start and the end of each
    probabilities: np.ndarray  # `[steps, labels]`


@dataclass(frozen=True)
class Reading:
    """The model's output for one window."""

    place: Place
    vector: torch.Tensor
    probabilities: torch.Tensor


def timeline_segments(readings: Iterable[Reading], judge: Callable[[torch.Tensor], Verdict]) -> Iterator[TimedVerdict]:
    """Segments that follow each other with different labels, or lie on either side of a pause or a hole."""
    shots = groupby(readings, attrgetter("place.shot"))
    run: list[TimedVerdict] = []
    for piece in chain.from_iterable(_judged(shot, judge) for _, shot in shots):
        if run and (piece.label != run[-1].label or piece.start_seconds > run[-1].end_seconds):
            yield _joined(run)
            run = []
        run.append(piece)
    if run:
        yield _joined(run)


def _judged(shot: Iterable[Reading], judge: Callable[[torch.Tensor], Verdict]) -> Iterator[TimedVerdict]:
    """Each moment of a shot gets the verdict of the window whose middle is nearest."""
    for (before, reading), (_, after) in pairwise(pairwise(chain([None], shot, [None]))):
        assert reading is not None
        place = reading.place
        yield TimedVerdict(
            **vars(judge(_smoothed(reading, [other for other in (before, after) if other]))),
            start_seconds=(before.place.middle_seconds + place.middle_seconds) / 2 if before else place.start_seconds,
            end_seconds=(place.middle_seconds + after.place.middle_seconds) / 2 if after else place.end_seconds,
        )


def _smoothed(reading: Reading, neighbours: list[Reading]) -> torch.Tensor:
    """Each neighbour is weighted by the probability that it shows the same class, so a real change stays sharp.

    Vectors are averaged, not probabilities, so that the unknown score is smoothed too and keeps its threshold.
    """
    weights = torch.tensor([1.0, *(float(reading.probabilities @ other.probabilities) for other in neighbours)])
    return weights @ torch.stack([each.vector for each in (reading, *neighbours)]) / weights.sum()


def _joined(run: list[TimedVerdict]) -> TimedVerdict:
    seconds_by_class: dict[str | None, float] = defaultdict(float)
    confident_seconds = 0.0
    for piece in run:
        seconds_by_class[piece.best_class] += piece.end_seconds - piece.start_seconds
        confident_seconds += piece.confidence * (piece.end_seconds - piece.start_seconds)
    seconds = sum(seconds_by_class.values())
    confidence = confident_seconds / seconds if seconds else run[0].confidence
    best_class = max(seconds_by_class, key=seconds_by_class.__getitem__)
    return TimedVerdict(run[0].label, confidence, best_class, run[0].start_seconds, run[-1].end_seconds)
