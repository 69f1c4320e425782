"""How a clip is cut for a network: where to look, when, and in what light. Training and prediction share it."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ncd.video.clip import Clip

MIN_CROP_AREA_SHARE = 0.5
MAX_ASPECT_CHANGE = 4 / 3
MAX_GAIN_CHANGE = 0.3
MAX_BRIGHTNESS_CHANGE = 25.0
# TSN's crops, as shares of the short side.
CORNER_CROP_SCALES = (1.0, 0.875, 0.75, 0.66)
CORNERS = ((0.0, 0.0), (0.0, 1.0), (1.0, 0.0), (1.0, 1.0), (0.5, 0.5))
# TSN's flow images span ±20 px of a frame 256 px high.
FLOW_BOUND_SHARE_OF_HEIGHT = 20 / 256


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

    def flipped_only_if(self, may_flip: bool) -> "Framing":
        return replace(self, flip=self.flip and may_flip)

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


@dataclass(frozen=True)
class ClipFormat:
    """What a backbone takes: `[frames, size, size, channels]`, RGB and then x and y of each stacked flow field."""

    frames: int
    size: int
    flow_stack: int = 0
    corner_crops: bool = False

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return self.frames, self.size, self.size, 3 + 2 * self.flow_stack


def cut_clip(clip: Clip, framing: Framing, clip_format: ClipFormat, out: np.ndarray) -> None:
    """Fill `out`, uint8 of `clip_format.shape`."""
    size = clip_format.size
    light = np.rint(np.arange(256) * framing.gain + framing.brightness).clip(0, 255).astype(np.uint8)
    for order, position in enumerate(framing.positions(clip.frame_count, clip_format.frames)):
        out[order, ..., :3] = cv2.LUT(cut_image(clip.frame(position), framing, size), light)
    stack = clip_format.flow_stack
    for order, middle in enumerate(framing.positions(clip.flow_count, clip_format.frames if stack else 0)):
        for depth, position in enumerate(consecutive_fields(clip, middle, stack)):
            flow = clip.flow(position)
            levels = cut_flow(flow, framing, size) * (127.5 / (FLOW_BOUND_SHARE_OF_HEIGHT * flow.shape[1]))
            out[order, ..., 3 + 2 * depth : 5 + 2 * depth] = np.rint(levels + 127.5).clip(0, 255)


def consecutive_fields(clip: Clip, middle: int, count: int) -> list[int]:
    """Flow fields around `middle`, from its snippet alone. One that holds too few repeats its last."""
    length = clip.flow_count // len(clip.sampling.numbers)
    snippet, place = divmod(middle, length)
    first = max(min(place - count // 2, length - count), 0)
    return [snippet * length + min(first + depth, length - 1) for depth in range(count)]


def plain_framing(aspect: float, clip_format: ClipFormat) -> Framing:
    """How a backbone that was trained end to end judges a clip: in the shape that its training crops had."""
    return centre_square(aspect) if clip_format.corner_crops else Framing()


def plain_pixels(clip: Clip, clip_format: ClipFormat) -> np.ndarray:
    pixels = np.empty(clip_format.shape, np.uint8)
    cut_clip(clip, plain_framing(clip.aspect, clip_format), clip_format, pixels)
    return pixels


def cut_image(image: np.ndarray, framing: Framing, size: int) -> np.ndarray:
    """`[H, W, ...]` to `[size, size, ...]`."""
    box = image[framing.slices(*image.shape[:2])]
    # Interpolation alone aliases beyond a halving, and OpenCV averages areas quickly only by whole factors.
    while min(box.shape[:2]) >= 2 * size:
        height, width = box.shape[0] // 2, box.shape[1] // 2
        box = cv2.resize(box[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
    resized = cv2.resize(box, (size, size), interpolation=cv2.INTER_LINEAR)
    return cv2.flip(resized, 1) if framing.flip else resized


def grey_image(rgb: np.ndarray, width_and_height: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), width_and_height, interpolation=cv2.INTER_AREA)


def cut_flow(flow: np.ndarray, framing: Framing, size: int) -> np.ndarray:
    """`[2, H, W]` to `[size, size, 2]`, still in the source's pixels. A mirror image moves the other way."""
    across, down = (cut_image(plane, framing, size) for plane in flow)
    return np.stack([-across if framing.flip else across, down], axis=-1)
