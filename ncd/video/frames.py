"""Decoded frames: upright, with square pixels, and never duplicated to fill a frame rate."""

import math
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from ncd.video.process import (
    MAX_COMMAND_CHARACTERS,
    Job,
    Process,
    Segment,
    VideoError,
    checked_size,
    command_line,
    first_error,
    run_jobs,
)
from ncd.video.timeline import frame_times, is_cut_avi


def scale_filter(short_side: int | None = None, enlarge: bool = False) -> str:
    """The filter that makes pixels square and brings the short side down (or up) to `short_side`."""
    factor = f"{short_side}/min(iw*sar,ih)" if short_side else "1"
    if not enlarge:
        factor = f"min(1,{factor})"
    return f"scale=w='max(1,round(iw*sar*{factor}))':h='max(1,round(ih*{factor}))'"


class Frames:
    """uint8 `[H, W]` or `[H, W, 3]` images in temporary files, so that a long clip costs disk and not memory.

    They are read and not mapped, because Windows cannot delete a file that an array still maps.
    """

    def __init__(self, counts: Mapping[Path, int]) -> None:
        self._places: list[tuple[Path, int]] = []
        for path, count in counts.items():
            with path.open("rb") as images:
                self._shape = _read_header(images)
                header_bytes = images.tell()
            image_bytes = header_bytes + math.prod(self._shape)
            if not self._shape or path.stat().st_size != count * image_bytes:
                raise VideoError("some of its frames cannot be decoded")
            self._places += [(path, number * image_bytes + header_bytes) for number in range(count)]

    def __getitem__(self, position: int) -> np.ndarray:
        path, offset = self._places[position]
        return np.fromfile(path, np.uint8, math.prod(self._shape), offset=offset).reshape(self._shape)

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self.__getitem__, range(len(self._places)))


@contextmanager
def selected_frames(
    selections: Sequence[tuple[Segment, Sequence[int]]], short_side: int, grey: bool
) -> Iterator[list[Frames | VideoError]]:
    """Decode the frames with the given rising numbers from each clip."""
    with tempfile.TemporaryDirectory() as folder:
        jobs = [
            [
                Job(
                    segment,
                    Path(folder, f"{position}-{part[0]}"),
                    _image_options(segment, [f"select='{_any_of(part)}'", scale_filter(short_side)], grey)
                    | {"frames:v": len(part)},
                )
                for part in _short_parts(numbers)
            ]
            for position, (segment, numbers) in enumerate(selections)
        ]
        errors = iter(run_jobs(list(chain.from_iterable(jobs))))
        yield [_written_frames(parts, max(islice(errors, len(parts)))) for parts in jobs]


def stream_frames(segment: Segment, filters: Sequence[str], grey: bool) -> Iterator[np.ndarray]:
    """Yield every frame that passes the ffmpeg `filters`, one at a time, as uint8 `[H, W]` or `[H, W, 3]`.

    A truncated file raises `VideoError` after its last frame. `frame_times` tells of that beforehand.
    """
    checked_size(segment.path)
    output = segment.stream(threads=0).output("pipe:", **_image_options(segment, filters, grey))
    with Process(command_line([output])) as process:
        while (frame := _next_frame(process)) is not None:
            yield frame
        log, status = process.finish()
    message = first_error(log, status, segment.path)
    # ffmpeg ends well both on a truncated file and after damage that it has concealed.
    damaged = message or is_cut_avi(segment.path)
    if damaged and isinstance(verdict := frame_times([segment])[0], VideoError):
        raise verdict
    if status:
        raise VideoError(message)


def _next_frame(process: Process) -> np.ndarray | None:
    with process.waiting():
        shape = _read_header(process.output)
        pixels = bytearray(process.output.read(math.prod(shape)))
    return np.frombuffer(pixels, np.uint8).reshape(shape) if shape and len(pixels) == math.prod(shape) else None


def _short_parts(numbers: Sequence[int]) -> list[Sequence[int]]:
    """The numbers, in as many parts as keep each command line short enough."""
    if len(_any_of(numbers)) <= MAX_COMMAND_CHARACTERS:
        return [numbers]
    return _short_parts(numbers[: len(numbers) // 2]) + _short_parts(numbers[len(numbers) // 2 :])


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


def _written_frames(jobs: Sequence[Job], message: str) -> Frames | VideoError:
    try:
        return Frames({job.target: job.options["frames:v"] for job in jobs})
    except VideoError as error:
        return VideoError(message) if message else error
