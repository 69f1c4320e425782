"""Finding the cuts in a recording as its frames go by."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import cv2
import numpy as np

THUMBNAIL_SIZE = (64, 36)
# A cut changes the picture by this many grey levels, and this many times more than the frames around it do.
MIN_CHANGE = 2.0
MIN_CHANGE_RATIO = 3.0
# Enough to see past the repeated frames of footage whose rate was raised.
NEIGHBOURS = 4
# Each shot costs at least one window, and less than this shows no action.
MIN_SHOT_SECONDS = 0.75


@dataclass(frozen=True)
class Frame:
    start_seconds: float
    end_seconds: float
    rgb: np.ndarray


def number_shots(frames: Iterable[Frame]) -> Iterator[tuple[int, Frame]]:
    """Each frame after the number of its shot. Motion, a flash or a fade changes several frames, and is no cut."""
    shot, shot_start_seconds = 0, 0.0
    around: deque[tuple[Frame | None, float]] = deque([(None, 0.0)] * 2 * NEIGHBOURS, maxlen=2 * NEIGHBOURS + 1)
    for entry in chain(_with_changes(frames), [(None, 0.0)] * NEIGHBOURS):
        around.append(entry)
        frame, change = around[NEIGHBOURS]
        if frame is None:
            continue
        usual_change = max(other for at, (_, other) in enumerate(around) if at != NEIGHBOURS)
        stands_out = change > max(MIN_CHANGE, MIN_CHANGE_RATIO * usual_change)
        if stands_out and frame.start_seconds - shot_start_seconds >= MIN_SHOT_SECONDS:
            shot, shot_start_seconds = shot + 1, frame.start_seconds
        yield shot, frame


def _with_changes(frames: Iterable[Frame]) -> Iterator[tuple[Frame, float]]:
    previous = None
    for frame in frames:
        thumbnail = cv2.resize(
            cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY), THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA
        )
        yield frame, 0.0 if previous is None else float(cv2.absdiff(thumbnail, previous).mean())
        previous = thumbnail
