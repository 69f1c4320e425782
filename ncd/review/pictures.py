"""Clips as pictures inside the page. A preview is a strip of frames that the style sheet steps through."""

import base64
from dataclasses import dataclass

import cv2
import numpy as np

from ncd.video.clip import Clip, encode_frame

JPEG_QUALITY = 72
# Width in pixels and number of frames, from the best preview to the smallest.
PREVIEW_GRADES = ((176, 20), (144, 12), (128, 8), (96, 6), (64, 4))
STILL_WIDTH = 96
BAR_GREY = 24


@dataclass(frozen=True)
class Picture:
    url: str
    frames: int


def preview(clip: Clip, max_bytes: int) -> Picture:
    """The best grade that fits in `max_bytes`, or else the smallest."""
    for width, frames in PREVIEW_GRADES:
        positions = np.unique(np.linspace(0, clip.frame_count - 1, frames).round().astype(int))
        picture = _strip(clip, positions.tolist(), width)
        if len(picture.url) <= max_bytes:
            break
    return picture


def still(clip: Clip) -> Picture:
    return _strip(clip, [clip.frame_count // 2], STILL_WIDTH)


def data_url(image: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def _strip(clip: Clip, positions: list[int], width: int) -> Picture:
    strip = np.concatenate([_letterboxed(clip.frame(at), width, width * 3 // 4) for at in positions], axis=1)
    return Picture(data_url(encode_frame(strip, JPEG_QUALITY), "jpeg"), len(positions))


def _letterboxed(frame: np.ndarray, width: int, height: int) -> np.ndarray:
    scale = min(height / frame.shape[0], width / frame.shape[1])
    rows, columns = (max(round(side * scale), 1) for side in frame.shape[:2])
    top, left = (height - rows) // 2, (width - columns) // 2
    # Averaging is several times slower, and is needed only where pixels would be skipped.
    interpolation = cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR
    box = np.full((height, width, 3), BAR_GREY, np.uint8)
    box[top : top + rows, left : left + columns] = cv2.resize(frame, (columns, rows), interpolation=interpolation)
    return box
