"""Any video that ncd reads, as short pieces of H.264. They are made on demand, so a long one starts at once.

The frames come through ncd's own decoding, so a time in the player is the same time in a label.
"""

import subprocess
import tempfile
from contextlib import closing, suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path

import ffmpeg
import numpy as np

from ncd.video.frames import scale_filter, stream_frames
from ncd.video.index_cache import index_of
from ncd.video.process import Segment, VideoError, command_line, first_error
from ncd.video.timeline import timing_of

PIECE_SECONDS = 10
MAX_SHORT_SIDE, MIN_RATE, MAX_RATE = 1080, 10, 60
ENCODING = {"vcodec": "libx264", "preset": "ultrafast", "crf": 20, "pix_fmt": "yuv420p", "g": 15}


def piece_edges(segment: Segment) -> list[float]:
    """When each piece starts, and the last one ends. That one takes up the remainder."""
    start, end = segment.start_seconds or 0, timing_of(index_of(segment.path), segment).end_seconds
    count = max(round((end - start) / PIECE_SECONDS), 1)
    return [*(start + number * PIECE_SECONDS for number in range(count)), min(end, segment.end_seconds or end)]


@lru_cache(maxsize=16)
def encoded(piece: Segment) -> bytes:
    """An MP4 at a steady rate, in which each frame is held until the next one's time."""
    start, end = piece.start_seconds or 0, piece.end_seconds or 0
    shown = timing_of(index_of(piece.path), piece).seconds - start
    rate = float(np.clip(1 / max(np.median(np.diff(shown, append=end - start)), 1e-3), MIN_RATE, MAX_RATE))
    repeats = np.diff(np.append(0, shown[1:] * rate).round(), append=max(round((end - start) * rate), 1)).astype(int)
    with (
        closing(stream_frames(piece, [scale_filter(MAX_SHORT_SIDE)], grey=False)) as frames,
        tempfile.TemporaryDirectory() as folder,
        Path(folder, "log").open("w+b") as log,
    ):
        if (first := next(frames, None)) is None:
            raise VideoError("none of its frames can be decoded")
        raw = ffmpeg.input("pipe:", f="rawvideo", pix_fmt="rgb24", s=f"{first.shape[1]}x{first.shape[0]}", r=rate)
        target = Path(folder, "piece.mp4")
        # H.264 needs even sides.
        output = raw.output(str(target), vf="pad=ceil(iw/2)*2:ceil(ih/2)*2", **ENCODING)
        # If ffmpeg breaks the pipe, its log says why.
        with (
            suppress(BrokenPipeError),
            subprocess.Popen(command_line([output]), stdin=subprocess.PIPE, stderr=log) as encoder,
        ):
            assert encoder.stdin
            for frame, count in zip(chain([first], frames), repeats, strict=False):
                encoder.stdin.writelines([frame.tobytes()] * count)
        log.seek(0)
        if error := first_error(log.read(), encoder.returncode, target):
            raise error
        return target.read_bytes()
