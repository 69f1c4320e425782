"""Cutting a stream of frames into windows, none of which straddles two shots."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from operator import itemgetter

import cv2
import numpy as np

from ncd.prediction.options import Windowing

THUMBNAIL_SIZE = (64, 36)
# A cut changes the picture by this many grey levels, and this many times more than the frames around it do.
MIN_CHANGE = 2.0
MIN_CHANGE_RATIO = 3.0
# Enough to see past the repeated frames of footage whose rate was raised.
NEIGHBOURS = 4
# Each shot costs at least one window, and less than this shows no action.
MIN_SHOT_SECONDS = 0.75
# A shot's last window grows by up to this much, so a short shot is judged whole, as a clip would be.
MAX_STRETCH = 1.5


@dataclass(frozen=True)
class Frame:
    start_seconds: float
    end_seconds: float
    rgb: np.ndarray


def number_shots(frames: Iterable[Frame]) -> Iterator[tuple[int, Frame]]:
    """Each frame after the number of its shot, which a cut, a pause or a hole ends.

    Motion, a flash or a fade changes several frames, and is no cut.
    """
    shot, shot_start_seconds, end_seconds = -1, 0.0, -math.inf
    around: deque[tuple[Frame | None, float]] = deque([(None, 0.0)] * 2 * NEIGHBOURS, maxlen=2 * NEIGHBOURS + 1)
    for entry in chain(_with_changes(frames), [(None, 0.0)] * NEIGHBOURS):
        around.append(entry)
        frame, change = around[NEIGHBOURS]
        if frame is None:
            continue
        usual_change = max(other for at, (_, other) in enumerate(around) if at != NEIGHBOURS)
        stands_out = change > max(MIN_CHANGE, MIN_CHANGE_RATIO * usual_change)
        follows_gap = frame.start_seconds > end_seconds
        if follows_gap or (stands_out and frame.start_seconds - shot_start_seconds >= MIN_SHOT_SECONDS):
            shot, shot_start_seconds = shot + 1, frame.start_seconds
        end_seconds = frame.end_seconds
        yield shot, frame


def _with_changes(frames: Iterable[Frame]) -> Iterator[tuple[Frame, float]]:
    previous = None
    for frame in frames:
        thumbnail = cv2.resize(
            cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY), THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA
        )
        yield frame, 0.0 if previous is None else float(cv2.absdiff(thumbnail, previous).mean())
        previous = thumbnail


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
