"""How a clip is cut for a network: where to look, when, and in what light. One framing serves all its frames."""

import math
from dataclasses import dataclass, replace

import numpy as np

MIN_CROP_AREA_SHARE = 0.5
MAX_ASPECT_CHANGE = 4 / 3
MAX_GAIN_CHANGE = 0.3
MAX_BRIGHTNESS_CHANGE = 25.0
# TSN's crops, as shares of the short side.
CORNER_CROP_SCALES = (1.0, 0.875, 0.75, 0.66)
CORNERS = ((0.0, 0.0), (0.0, 1.0), (1.0, 0.0), (1.0, 1.0), (0.5, 0.5))


@dataclass(frozen=True)
class Framing:
    """The box is in shares of the frame, so it fits frames and flow of any size."""

    top: float = 0.0
    left: float = 0.0
    height: float = 1.0
    width: float = 1.0
    flip: bool = False
    phase: float = 0.5  # where in each of the clip's equal parts its frame is taken, from 0 to 1
    gain: float = 1.0
    brightness: float = 0.0  # grey levels

    def slices(self, height: int, width: int) -> tuple[slice, slice]:
        return _span(self.top, self.height, height), _span(self.left, self.width, width)

    def positions(self, available: int, wanted: int) -> list[int]:
        """One of `available` frames from each of `wanted` equal parts."""
        return [min(int((part + self.phase) * available / wanted), available - 1) for part in range(wanted)]


def centre_square(aspect: float) -> Framing:
    """The largest square in the middle of a frame whose width is `aspect` times its height."""
    return _placed(min(1.0, aspect), min(1.0, 1 / aspect), 0.5, 0.5)


def random_framing(aspect: float, generator: np.random.Generator, corner_crops: bool) -> Framing:
    if corner_crops:
        square = centre_square(aspect)
        scale = float(generator.choice(CORNER_CROP_SCALES))
        box = _placed(square.height * scale, square.width * scale, *CORNERS[generator.integers(len(CORNERS))])
    else:
        side = math.sqrt(generator.uniform(MIN_CROP_AREA_SHARE, 1))
        stretch = MAX_ASPECT_CHANGE ** generator.uniform(-0.5, 0.5)
        box = _placed(min(side / stretch, 1), min(side * stretch, 1), generator.random(), generator.random())
    return replace(
        box,
        flip=generator.random() < 0.5,
        phase=generator.random(),
        gain=1 + generator.uniform(-MAX_GAIN_CHANGE, MAX_GAIN_CHANGE),
        brightness=generator.uniform(-MAX_BRIGHTNESS_CHANGE, MAX_BRIGHTNESS_CHANGE),
    )


def _placed(height: float, width: float, down: float, across: float) -> Framing:
    return Framing((1 - height) * down, (1 - width) * across, height, width)


def _span(start_share: float, size_share: float, length: int) -> slice:
    size = min(max(round(size_share * length), 1), length)
    start = min(round(start_share * length), length - size)
    return slice(start, start + size)
