"""Decoded frames: upright, with square pixels, and never duplicated to fill a frame rate."""

import math
import re
import tempfile
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from ncd.errors import TransientError
from ncd.video.colour import tone_mapping
from ncd.video.index import Index
from ncd.video.index_cache import index_of, indexes
from ncd.video.process import (
    MAX_COMMAND_CHARACTERS,
    Input,
    Job,
    Process,
    Segment,
    VideoError,
    command_line,
    first_error,
    run_jobs,
)
from ncd.video.sampling import Sampling
from ncd.video.seeking import (
    RESTAMPED_RATE,
    RESTAMPING,
    frame_range,
    frames_input,
    whole_input,
)
from ncd.video.timeline import timing_of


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

    def __init__(self, counts: Mapping[Path, int], had_errors: bool) -> None:
        self.had_errors = had_errors  # so frames may have been dropped, and these may be others than were meant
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
def sampled_frames(
    clips: Sequence[tuple[Segment, Sampling]], short_side: int, grey: bool
) -> Iterator[list[Frames | VideoError]]:
    """Decode each clip's frames that have its sampling's `distinct_numbers()`."""
    with tempfile.TemporaryDirectory() as folder:
        sources = _inputs([segment for segment, _ in clips], Path(folder))
        listed = [None] * len(clips) if grey else indexes([segment.path for segment, _ in clips])
        shortcuts = [_rgb_shortcut(index, short_side) if isinstance(index, Index) else [] for index in listed]
        jobs: list[list[Job]] = [[] for _ in clips]
        for position, (source, (_, sampling)) in enumerate(zip(sources, clips, strict=True)):
            if isinstance(source, Input):
                colours = tone_mapping(sampling.hdr) or shortcuts[position]
                for part in _short_parts(sampling.distinct_numbers()):
                    filters = [f"select='{_any_of(part)}'", scale_filter(short_side), *colours]
                    options = _image_options(source, filters, grey) | {"frames:v": len(part)}
                    jobs[position].append(Job(source, Path(folder, f"{position}-{part[0]}"), options))
        logs = iter(run_jobs(list(chain.from_iterable(jobs))))
        yield [
            _written_frames(parts, [log.error for log in islice(logs, len(parts)) if log.error])
            if isinstance(source, Input)
            else source
            for source, parts in zip(sources, jobs, strict=True)
        ]


def _rgb_shortcut(index: Index, short_side: int) -> list[str]:
    """ffmpeg scales to an odd width, such as 299×224, in half the time by way of planar RGB, and to the same pixels."""
    size = re.search(r" yuv420p\b.*?, (\d+)x(\d+)(?! \[SAR (?!1:1 ))\b", index.description)
    factor = short_side / min(map(int, size.groups())) if size else 1
    return ["format=gbrp"] if size and factor < 1 and round(int(size[1]) * factor) % 2 else []


def _inputs(segments: Sequence[Segment], folder: Path) -> list[Input | VideoError]:
    sources: dict[Segment, Input | VideoError] = {
        segment: source for segment in segments if segment.is_whole and (source := whole_input(segment.path))
    }
    others = [segment for segment in segments if segment not in sources]
    for segment, index in zip(others, indexes([segment.path for segment in others]), strict=True):
        try:
            if isinstance(index, VideoError):
                raise index
            if not (frames := frame_range(index, segment)):
                raise VideoError("it has no frames in that span")
            sources[segment] = frames_input(index, frames, folder)
        except VideoError as error:
            sources[segment] = error
    return [sources[segment] for segment in segments]


def stream_frames(segment: Segment, filters: Sequence[str], grey: bool) -> Generator[np.ndarray, None, None]:
    """A clip's frames after the ffmpeg `filters`, one at a time, as uint8 `[H, W]` or `[H, W, 3]`."""
    index = index_of(segment.path)
    timing_of(index, segment)
    frames = frame_range(index, segment)
    with tempfile.TemporaryDirectory() as folder:
        source = frames_input(index, frames, Path(folder))
        with closing(decode_stream(index, source, filters, grey, Path(folder))) as images:
            yield from islice(images, None if segment.is_whole else len(frames))


def decode_stream(
    index: Index, source: Input, filters: Sequence[str], grey: bool, folder: Path
) -> Generator[np.ndarray, None, None]:
    """`folder` is ffmpeg's working folder."""
    options = _image_options(source, [*filters, *tone_mapping(index.hdr)], grey)
    with Process(command_line([source.stream(threads=0).output("pipe:", **options)]), folder) as process:
        while (frame := _next_frame(process)) is not None:
            yield frame
        log, status = process.finish()
    error = first_error(log, status, source.path)
    # ffmpeg fails when most frames cannot be decoded, which leaves the others as good as they were.
    if error and (isinstance(error, TransientError) or (status and not index.is_damaged)):
        raise error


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


def _image_options(source: Input, filters: Sequence[str], grey: bool) -> dict[str, Any]:
    # Netpbm images state their own size, which rotation and scaling decide inside ffmpeg.
    return {
        "format": "image2pipe",
        "vcodec": "pgm" if grey else "ppm",
        "pix_fmt": "gray" if grey else "rgb24",
        "vf": ",".join([*source.filters, *filters, *RESTAMPING]),
        "r": RESTAMPED_RATE,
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


def _written_frames(jobs: Sequence[Job], errors: Sequence[VideoError]) -> Frames | VideoError:
    if transient := [error for error in errors if isinstance(error, TransientError)]:
        return transient[0]
    try:
        return Frames({job.target: job.options["frames:v"] for job in jobs}, bool(errors))
    except VideoError as error:
        return errors[0] if errors else error
