"""From stored clips to the uint8 arrays that networks take. Training and prediction both come through here."""

from dataclasses import dataclass

import cv2
import numpy as np

from ncd.shards.framing import Framing
from ncd.shards.reader import Clip

# TSN's flow images span ±20 px of a frame 256 px high.
FLOW_BOUND_SHARE_OF_HEIGHT = 20 / 256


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
        first = max(min(middle - stack // 2, clip.flow_count - stack), 0)
        for depth in range(stack):
            flow = clip.flow(min(first + depth, clip.flow_count - 1))
            levels = cut_flow(flow, framing, size) * (127.5 / (FLOW_BOUND_SHARE_OF_HEIGHT * flow.shape[1]))
            out[order, ..., 3 + 2 * depth : 5 + 2 * depth] = np.rint(levels + 127.5).clip(0, 255)


def cut_image(image: np.ndarray, framing: Framing, size: int) -> np.ndarray:
    """`[H, W, ...]` to `[size, size, ...]`."""
    box = image[framing.slices(*image.shape[:2])]
    # Interpolation alone aliases beyond a halving, and OpenCV averages areas quickly only by whole factors.
    while min(box.shape[:2]) >= 2 * size:
        height, width = box.shape[0] // 2, box.shape[1] // 2
        box = cv2.resize(box[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
    resized = cv2.resize(box, (size, size), interpolation=cv2.INTER_LINEAR)
    return cv2.flip(resized, 1) if framing.flip else resized


def cut_flow(flow: np.ndarray, framing: Framing, size: int) -> np.ndarray:
    """`[2, H, W]` to `[size, size, 2]`, still in the source's pixels. A mirror image moves the other way."""
    across, down = (cut_image(plane, framing, size) for plane in flow)
    return np.stack([-across if framing.flip else across, down], axis=-1)
