"""Previews. Each is a strip of frames that the style sheet steps through."""

import cv2
import numpy as np

from ncd.review.footage import Footage
from ncd.video.clip import Clip, encode_frame
from ncd.video.decode import decode_clips
from ncd.video.process import Segment, VideoError
from ncd.video.sampling import DecodeParams

FRAMES, WIDTH, JPEG_QUALITY = 16, 224, 72
BAR_GREY = 24
# An answer also stands for this much on either side of its moment, so that is what the preview shows.
AROUND_SECONDS = 1.0
MOMENT_SAMPLING = DecodeParams(snippets=FRAMES // 2, snippet_frames=2, step_seconds=0.15, short_side=180)


def preview(footage: Footage, key: str, width: int = WIDTH) -> bytes:
    """A JPEG of a clip, or of a span of a recording."""
    segment = footage.segment(key)
    clip = _decoded(segment) if key not in footage.clips.paths else _stored(footage, key)
    positions = np.linspace(0, clip.frame_count - 1, FRAMES).round().astype(int)
    frames = [_letterboxed(clip.frame(at), width, width * 3 // 4) for at in positions]
    return encode_frame(np.concatenate(frames, axis=1), JPEG_QUALITY)


def _stored(footage: Footage, key: str) -> Clip:
    try:
        return footage.shards[key]
    except KeyError:
        raise VideoError("it could not be decoded") from None


def _decoded(moment: Segment) -> Clip:
    start, end = max((moment.start_seconds or 0) - AROUND_SECONDS, 0), moment.end_seconds
    around = Segment(moment.path, start or None, end and end + AROUND_SECONDS)
    (members,) = decode_clips([("moment", around)], MOMENT_SAMPLING)
    if not isinstance(members, bytes):
        raise members
    return Clip(members)


def _letterboxed(frame: np.ndarray, width: int, height: int) -> np.ndarray:
    scale = min(height / frame.shape[0], width / frame.shape[1])
    rows, columns = (max(round(side * scale), 1) for side in frame.shape[:2])
    top, left = (height - rows) // 2, (width - columns) // 2
    # Averaging is several times slower, and is needed only where pixels would be skipped.
    interpolation = cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR
    box = np.full((height, width, 3), BAR_GREY, np.uint8)
    box[top : top + rows, left : left + columns] = cv2.resize(frame, (columns, rows), interpolation=interpolation)
    return box
