"""Decoded frames: upright, with square pixels, and never duplicated to fill a frame rate."""

import io
import os
import select
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from ncd.video.process import (
    HangError,
    Job,
    Segment,
    VideoError,
    checked_size,
    command_line,
    first_complaint,
    patience_seconds,
    run_jobs,
)
from ncd.video.timeline import frame_times, is_cut_avi

LOG_BYTES = 1 << 16


def scale_filter(short_side: int | None = None, enlarge: bool = False) -> str:
    """The filter that makes pixels square and brings the short side down (or up) to `short_side`."""
    factor = f"{short_side}/min(iw*sar,ih)" if short_side else "1"
    if not enlarge:
        factor = f"min(1,{factor})"
    return f"scale=w='max(1,round(iw*sar*{factor}))':h='max(1,round(ih*{factor}))'"


@contextmanager
def selected_frames(
    selections: Sequence[tuple[Segment, Sequence[int]]], short_side: int, grey: bool
) -> Iterator[list[np.ndarray | VideoError]]:
    """Decode the frames with the given rising numbers from each clip, as uint8 `[T, H, W]` or `[T, H, W, 3]`.

    The arrays are mapped from temporary files, so a long clip costs disk and not memory.
    """
    with tempfile.TemporaryDirectory() as folder:
        jobs = []
        for position, (segment, numbers) in enumerate(selections):
            filters = [f"select='{_any_of(numbers)}'", scale_filter(short_side)]
            options = _image_options(segment, filters, grey) | {"frames:v": len(numbers)}
            jobs.append(Job(segment, Path(folder, str(position)), options))
        yield [
            _mapped_frames(job.target, len(numbers), complaint)
            for job, (_, numbers), complaint in zip(jobs, selections, run_jobs(jobs), strict=True)
        ]


def stream_frames(segment: Segment, filters: Sequence[str], grey: bool) -> Iterator[np.ndarray]:
    """Yield every frame that passes the ffmpeg `filters`, one at a time, as uint8 `[H, W]` or `[H, W, 3]`.

    A truncated file raises `VideoError` after its last frame. `frame_times` tells of that beforehand.
    """
    checked_size(segment.path)
    output = segment.stream(threads=0).output("pipe:", **_image_options(segment, filters, grey))
    # A file takes the log, because an unread pipe would block ffmpeg once it is full.
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command_line([output]), bufsize=0, stdout=subprocess.PIPE, stderr=log) as process,
    ):
        assert process.stdout is not None
        images = io.BufferedReader(_ImpatientPipe(process.stdout))
        try:
            while shape := _read_header(images):
                frame = np.empty(shape, np.uint8)
                if images.readinto(frame.data) == frame.size:
                    yield frame
            status = process.wait()
        finally:
            process.kill()
        log.seek(0)
        complaint = first_complaint(log.read(LOG_BYTES), status, segment.path)
    # ffmpeg ends well both on a truncated file and after damage that it has concealed.
    damaged = complaint or is_cut_avi(segment.path)
    if damaged and isinstance(verdict := frame_times([segment])[0], VideoError):
        raise verdict
    if status:
        raise VideoError(complaint)


class _ImpatientPipe(io.RawIOBase):
    """A pipe that raises `HangError` when ffmpeg stays silent for too long."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self._descriptor = pipe.fileno()
        self._poller = select.poll()
        self._poller.register(pipe, select.POLLIN)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        seconds = patience_seconds(0)
        if not self._poller.poll(1000 * seconds):
            raise HangError(seconds)
        return os.readv(self._descriptor, [buffer])


def _image_options(segment: Segment, filters: Sequence[str], grey: bool) -> dict[str, Any]:
    # Netpbm images state their own size, which rotation and scaling decide inside ffmpeg.
    # Restamping the frames at one a second passes each through exactly once, in every version of ffmpeg.
    return {
        "format": "image2pipe",
        "vcodec": "pgm" if grey else "ppm",
        "pix_fmt": "gray" if grey else "rgb24",
        "vf": ",".join([*segment.cut_filters(), *filters, "settb=1", "setpts=N"]),
        "r": 1,
    }


def _any_of(numbers: Sequence[int]) -> str:
    """An expression true for these frame numbers, balanced because ffmpeg limits its depth."""
    if numbers[-1] - numbers[0] == len(numbers) - 1:
        return f"between(n,{numbers[0]},{numbers[-1]})"
    half = len(numbers) // 2
    return f"({_any_of(numbers[:half])}+{_any_of(numbers[half:])})"


def _read_header(images: IO[bytes]) -> tuple[int, ...]:
    """The shape of the next Netpbm image, or () at the end."""
    fields = b"".join(images.readline() for _ in range(3)).split()
    if len(fields) < 4:
        return ()
    kind, width, height, _ = fields
    return (int(height), int(width)) + (() if kind == b"P5" else (3,))


def _mapped_frames(path: Path, count: int, complaint: str) -> np.ndarray | VideoError:
    with path.open("rb") as images:
        shape = _read_header(images)
        header_bytes = images.tell()
    if not shape or path.stat().st_size != count * (header_bytes + np.prod(shape)):
        return VideoError(complaint or "some of its frames cannot be decoded")
    return np.memmap(path, np.uint8, "r").reshape(count, -1)[:, header_bytes:].reshape(count, *shape)
