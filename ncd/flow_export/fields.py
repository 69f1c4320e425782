"""The flow fields of a stream of frames, for denseflow's steps: forward or backward."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import cv2
import numpy as np

from ncd.flow import tvl1_stream
from ncd.flow.settings import Tvl1Settings

# Backward flow is computed a window at a time, and a window's fields are held until it is done.
WINDOW_PIXELS = 4_000_000
WINDOW_PAIRS_PER_WORKER = 4


def flow_fields(
    rgb_frames: Iterator[np.ndarray], step: int, settings: Tvl1Settings, device: str, workers: int
) -> Iterator[np.ndarray]:
    """The flow from each frame to the one `step` later, or earlier if it is negative, in order of time."""
    frames = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in rgb_frames)
    gap = abs(step)
    forward = partial(tvl1_stream, device=device, settings=settings, workers=workers, step=gap)
    if step > 0:
        yield from forward(frames)
        return
    window = list(islice(frames, gap + 1))
    while len(window) > gap:
        window += islice(frames, max(WINDOW_PIXELS // window[0].size, WINDOW_PAIRS_PER_WORKER * workers))
        yield from reversed(list(forward(reversed(window))))
        window = window[-gap:] + list(islice(frames, 1))
