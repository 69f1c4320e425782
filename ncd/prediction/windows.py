"""Cutting a stream of frames into windows, none of which straddles two shots, and joining their verdicts."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby, pairwise
from operator import attrgetter, itemgetter

import torch

from ncd.prediction.options import Windowing
from ncd.prediction.segments import TimedVerdict, Verdict
from ncd.video.shots import Frame, number_shots

# A shot's last window grows by up to this much, so a short shot is judged whole, as a clip would be.
MAX_STRETCH = 1.5


@dataclass(frozen=True)
class Place:
    shot: int
    start_seconds: float
    end_seconds: float

    @property
    def middle_seconds(self) -> float:
        return (self.start_seconds + self.end_seconds) / 2


@dataclass(frozen=True)
class Window:
    place: Place
    frames: list[Frame]


def cut_windows(frames: Iterable[Frame], windowing: Windowing) -> Iterator[Window]:
    """The first window of a shot starts with it, and the last ends with it."""
    for shot, numbered in groupby(number_shots(frames), itemgetter(0)):
        for held in _shot_windows((frame for _, frame in numbered), windowing):
            yield Window(Place(shot, held[0].start_seconds, held[-1].end_seconds), held)


def _shot_windows(frames: Iterator[Frame], windowing: Windowing) -> Iterator[list[Frame]]:
    length_seconds = windowing.window_seconds
    held = deque([next(frames)])
    due_seconds = held[0].start_seconds
    for frame in frames:
        # Slow footage lets several windows fall due at once, and leaves some of them no frame.
        while frame.start_seconds - due_seconds >= MAX_STRETCH * length_seconds:
            if window := [each for each in held if 0 <= each.start_seconds - due_seconds < length_seconds]:
                yield window
            due_seconds += windowing.hop_seconds or length_seconds
        held.append(frame)
        # Should the shot end here, its last window reaches back to a full length.
        while len(held) > 1 and held[0].start_seconds < min(due_seconds, frame.end_seconds - length_seconds):
            held.popleft()
    yield list(held)


@dataclass(frozen=True)
class Reading:
    """The model's output for one window."""

    place: Place
    vector: torch.Tensor
    probabilities: torch.Tensor


def judge_windows(
    readings: Iterable[Reading], judge: Callable[[torch.Tensor], Verdict]
) -> Iterator[tuple[TimedVerdict, torch.Tensor]]:
    """The verdict on the time that each window stands for, and the vector that it rests on."""
    return chain.from_iterable(_judged(shot, judge) for _, shot in groupby(readings, attrgetter("place.shot")))


def timeline_segments(pieces: Iterable[TimedVerdict]) -> Iterator[TimedVerdict]:
    """Segments that follow each other with different labels, or lie on either side of a pause or a hole."""
    run: list[TimedVerdict] = []
    for piece in pieces:
        if run and (piece.label != run[-1].label or piece.start_seconds > run[-1].end_seconds):
            yield _joined(run)
            run = []
        run.append(piece)
    if run:
        yield _joined(run)


def _judged(
    shot: Iterable[Reading], judge: Callable[[torch.Tensor], Verdict]
) -> Iterator[tuple[TimedVerdict, torch.Tensor]]:
    """Each moment of a shot gets the verdict of the window whose middle is nearest."""
    for (before, reading), (_, after) in pairwise(pairwise(chain([None], shot, [None]))):
        assert reading is not None
        place, vector = reading.place, _smoothed(reading, [other for other in (before, after) if other])
        start = (before.place.middle_seconds + place.middle_seconds) / 2 if before else place.start_seconds
        end = (place.middle_seconds + after.place.middle_seconds) / 2 if after else place.end_seconds
        yield TimedVerdict(**vars(judge(vector)), start_seconds=start, end_seconds=end), vector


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
