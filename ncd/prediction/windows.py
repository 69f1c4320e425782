"""Cutting a stream of frames into windows, none of which straddles two shots."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from ncd.prediction.options import Windowing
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
