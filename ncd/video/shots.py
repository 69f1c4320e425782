"""A recording as a stream of timed frames, and the shots that they fall into."""

import math
import sys
from bisect import bisect_right
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, pairwise

import cv2
import numpy as np

from ncd.video.frames import scale_filter
from ncd.video.recording import Recording

THUMBNAIL_SIZE = (64, 36)
# A cut changes the picture by this many grey levels, and this many times more than the frames around it do.
MIN_CHANGE = 2.0
MIN_CHANGE_RATIO = 3.0
# Enough to see past the repeated frames of footage whose rate was raised.
NEIGHBOURS = 4
# Less than this shows no action.
MIN_SHOT_SECONDS = 0.75


@dataclass(frozen=True)
class Frame:
    start_seconds: float
    end_seconds: float
    rgb: np.ndarray


def timed_frames(recording: Recording, short_side: int, max_step_seconds: float) -> Generator[Frame, None, None]:
    """Small frames, as few as are `max_step_seconds` apart. Each lasts until the next, a pause or a hole."""
    timing = recording.timing
    frame_seconds = float(np.mean(timing.ends - timing.seconds))
    stride = max(int(max_step_seconds / frame_seconds), 1) if frame_seconds else 1
    with closing(recording.frames([scale_filter(short_side)], stride)) as images:
        # A frame waits for the next, which may show that the timing has a hole after it.
        previous = -1
        for (number, rgb), (following, _) in pairwise(chain(images, [(sys.maxsize, np.empty(0))])):
            timing = recording.timing
            stretch = timing.stretches[bisect_right(timing.stretches, number, key=lambda frames: frames.start) - 1]
            first = number if previous in stretch else stretch.start
            last = min(max(following, number + 1), stretch.stop) - 1
            yield Frame(float(timing.seconds[first]), float(timing.ends[last]), rgb)
            previous = number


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
