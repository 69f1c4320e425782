"""Running ffmpeg on several clips at once, because starting it costs more than decoding a short clip."""

import math
import re
import shutil
import stat
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import ffmpeg

from ncd.errors import NcdError

# Each clip of a batch holds a decoder open, and only small files gain from sharing a process.
BATCH_BYTES = 16 << 20
TIMEOUT_SECONDS = 120.0
TIMEOUT_SECONDS_PER_MEGABYTE = 10.0
GLOBAL_OPTIONS = ("-nostdin", "-y", "-loglevel", "error", "-filter_threads", "1")
# ffmpeg counts a length from the first frame and not from the start, so it reads on and a filter cuts.
OVERRUN_SECONDS = 0.5
# Seeking to the very beginning skips the first key frame in some files.
MIN_SEEK_SECONDS = 0.5
# A frame shown exactly at a segment's end belongs to the next, whichever way the floats round.
ROUNDING_SECONDS = 1e-6
# Transport streams (plain, and with time codes as in .m2ts), program streams and bare video streams.
MPEG_STREAM_START = re.compile(rb"(.{4})?G.{187}(.{4})?G.{187}(.{4})?G|\x00\x00\x01[\xba\xb3]", re.DOTALL)


class VideoError(NcdError):
    """One video cannot be read. The message is the reason, without the path."""


class HangError(VideoError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"ffmpeg gave no result within {seconds:.0f} s")


@dataclass(frozen=True)
class Segment:
    """A video file, or the frames of it that are shown from one time until before another."""

    path: Path
    start_seconds: float | None = None
    end_seconds: float | None = None

    @property
    def is_whole(self) -> bool:
        return not self.start_seconds and self.end_seconds is None

    @property
    def length_seconds(self) -> float | None:
        """Frames shown this long after the start, or later, are left out."""
        if self.end_seconds is None:
            return None
        return self.end_seconds - (self.start_seconds or 0) - ROUNDING_SECONDS

    def stream(self, threads: int = 1) -> Any:
        """The first video stream that is not cover art, timed from the start. `cut_filters` make it exact."""
        # Rebuilding the filters when the frame size changes would restart their frame count.
        options: dict[str, float | str] = {"threads": threads, "reinit_filter": 0}
        if not self.is_whole:
            options |= _seek_options(self.path, self.start_seconds or 0, self.length_seconds)
        return _video_stream(self.path, **options)

    def cut_filters(self) -> list[str]:
        return [] if self.is_whole else [f"select='between(t,0,{self.length_seconds or math.inf:f})'"]


@dataclass(frozen=True)
class Job:
    segment: Segment
    target: Path
    options: dict[str, Any]


def find_program(name: str) -> str:
    program = shutil.which(name)
    if program is None:
        raise NcdError(f"{name} is not on the PATH; install ffmpeg with your package manager or `make setup`")
    return program


def command_line(outputs: Sequence[Any], *options: str) -> list[str]:
    return [find_program("ffmpeg"), *GLOBAL_OPTIONS, *options, *ffmpeg.merge_outputs(*outputs).get_args()]


def checked_size(path: Path) -> int:
    """The bytes in a file that can be opened. A pipe or a device is refused, as it could block for ever."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise VideoError("it is not a regular file")
        path.open("rb").close()
    except OSError as error:
        raise VideoError(f"it cannot be opened: {error.strerror}") from None
    if status.st_size == 0:
        raise VideoError("the file is empty")
    return status.st_size


def patience_seconds(size_bytes: int) -> float:
    return TIMEOUT_SECONDS + TIMEOUT_SECONDS_PER_MEGABYTE * size_bytes / 1e6


def run_program(command: Sequence[str], size_bytes: int = 0) -> subprocess.CompletedProcess[bytes]:
    """Run ffmpeg or ffprobe over this much video, and give up on it if it hangs."""
    # The system cannot wait for longer than 24 days.
    seconds = min(patience_seconds(size_bytes), 7 * 24 * 3600)
    try:
        return subprocess.run(command, capture_output=True, timeout=seconds, check=False)
    except subprocess.TimeoutExpired:
        raise HangError(seconds) from None


def run_jobs(jobs: Sequence[Job], *options: str) -> list[str]:
    """Run the jobs and return what ffmpeg complained of in each, or "" for none."""
    if not jobs:
        return []
    try:
        size = sum(checked_size(job.segment.path) for job in jobs)
        if len(jobs) == 1 or size <= BATCH_BYTES:
            complaint = _run(jobs, options, size)
            if len(jobs) == 1 or not complaint:
                return [complaint] * len(jobs)
    except VideoError as error:
        if len(jobs) == 1:
            jobs[0].target.write_bytes(b"")
            return [str(error)]
        # Halving would wait for the same file again at each level.
        if isinstance(error, HangError):
            return [complaint for job in jobs for complaint in run_jobs([job], *options)]
    half = len(jobs) // 2
    return run_jobs(jobs[:half], *options) + run_jobs(jobs[half:], *options)


def _run(jobs: Sequence[Job], options: Sequence[str], size_bytes: int) -> str:
    for job in jobs:
        job.target.write_bytes(b"")
    outputs = [job.segment.stream().output(str(job.target), threads=1, **job.options) for job in jobs]
    finished = run_program(command_line(outputs, *options), size_bytes)
    return first_complaint(finished.stderr, finished.returncode, jobs[0].segment.path)


def first_complaint(log: bytes, status: int, path: Path) -> str:
    """ffmpeg's first error, without memory addresses or the path, so that it reads the same on every run."""
    text = log.decode(errors="surrogateescape").replace(f"{path.absolute()}: ", "").strip()
    if "No space left on device" in text:
        raise NcdError("the disk is full: ffmpeg could not write its output")
    if "matches no streams" in text:
        return "it has no video stream"
    if not text:
        return f"ffmpeg ended with status {status}" if status else ""
    line = text.splitlines()[0].encode(errors="replace").decode()
    return re.sub(r"\[[^\]]* @ 0x[0-9a-f]+\] ", "", line)


def _video_stream(path: Path, **options: float | str) -> Any:
    # A relative name with a leading dash or a colon would be read as an option or a protocol.
    return ffmpeg.input(str(path.absolute()), **options)["V:0"]


def _seek_options(path: Path, start_seconds: float, length_seconds: float | None) -> dict[str, str]:
    """Read from a key frame before the start, with the clock at zero at the start."""
    with path.open("rb") as file:
        head = file.read(400)
    lead_seconds = 0.0
    if head.startswith(b"RIFF"):
        # AVI stores no display times, so frames are stamped late by as many as the decoder holds back.
        lead_seconds = _first_frame_seconds(_video_stream(path), vf="scale=2:2") or 0
        start_seconds += lead_seconds
    elif start_seconds and MPEG_STREAM_START.match(head):
        lead_seconds = _key_frame_lead_seconds(path, start_seconds)
    if start_seconds - lead_seconds < MIN_SEEK_SECONDS:
        lead_seconds = start_seconds
    options = {"ss": start_seconds - lead_seconds, "itsoffset": -lead_seconds}
    if length_seconds is not None:
        options["t"] = lead_seconds + length_seconds + OVERRUN_SECONDS
    return {name: f"{seconds:f}" for name, seconds in options.items() if seconds}


def _key_frame_lead_seconds(path: Path, start_seconds: float) -> float:
    """How far before the start to seek in a stream with no index, where seeking lands between key frames."""
    lead_seconds = 2.0
    while lead_seconds < start_seconds:
        stream = _video_stream(path, ss=f"{start_seconds - lead_seconds:f}")
        key_frame_seconds = _first_frame_seconds(stream, c="copy")
        if key_frame_seconds is not None and key_frame_seconds <= lead_seconds:
            return lead_seconds
        lead_seconds *= 3
    return start_seconds


def _first_frame_seconds(stream: Any, **options: str) -> float | None:
    output = stream.output("pipe:", format="framecrc", vframes=1, **options)
    listing = run_program(command_line([output])).stdout.decode(errors="replace")
    first = re.search(r"^#tb 0: (\d+/\d+)$.*?^0, *(-?\d+), *(-?\d+),", listing, re.MULTILINE | re.DOTALL)
    return float(Fraction(first[1]) * max(int(first[2]), int(first[3]))) if first else None
