"""Decoded frames: upright, with square pixels, and never duplicated to fill a frame rate."""

import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from ncd.video.process import Job, Segment, VideoError, command_line, first_complaint, run_jobs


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
            options = _image_options(filters, grey) | {"frames:v": len(numbers)}
            jobs.append(Job(segment, Path(folder, str(position)), options))
        yield [
            _mapped_frames(job.target, len(numbers), complaint)
            for job, (_, numbers), complaint in zip(jobs, selections, run_jobs(jobs), strict=True)
        ]


def stream_frames(segment: Segment, filters: Sequence[str], grey: bool) -> Iterator[np.ndarray]:
    """Yield every frame that passes the ffmpeg `filters`, one at a time, as uint8 `[H, W]` or `[H, W, 3]`."""
    output = segment.stream(threads=0).output("pipe:", **_image_options(filters, grey))
    # A file takes the log, because an unread pipe would block ffmpeg once it is full.
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command_line([output]), stdout=subprocess.PIPE, stderr=log) as process,
    ):
        assert process.stdout is not None
        try:
            while shape := _read_header(process.stdout):
                frame = np.empty(shape, np.uint8)
                if process.stdout.readinto(frame.data) == frame.size:  # type: ignore[attr-defined]
                    yield frame
            if status := process.wait():
                log.seek(0)
                raise VideoError(first_complaint(log.read(), status, segment.path))
        finally:
            process.kill()


def _image_options(filters: Sequence[str], grey: bool) -> dict[str, Any]:
    # Netpbm images state their own size, which rotation and scaling decide inside ffmpeg.
    # Restamping the frames at one a second passes each through exactly once, in every version of ffmpeg.
    return {
        "format": "image2pipe",
        "vcodec": "pgm" if grey else "ppm",
        "pix_fmt": "gray" if grey else "rgb24",
        "vf": ",".join([*filters, "settb=1", "setpts=N"]),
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
