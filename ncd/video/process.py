"""Running ffmpeg on several clips at once, because starting it costs more than decoding a short clip."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ffmpeg

from ncd.errors import NcdError

# Each clip of a batch holds a decoder open, and only small files gain from sharing a process.
BATCH_BYTES = 16 << 20
TIMEOUT_SECONDS = 120.0
TIMEOUT_SECONDS_PER_MEGABYTE = 10.0
GLOBAL_OPTIONS = ("-nostdin", "-y", "-loglevel", "error", "-filter_threads", "1")


class VideoError(NcdError):
    """One video cannot be read. The message is the reason, without the path."""


@dataclass(frozen=True)
class Segment:
    """A video file, or the part of it between two times."""

    path: Path
    start_seconds: float | None = None
    end_seconds: float | None = None

    def stream(self, threads: int = 1) -> Any:
        """The first video stream that is not cover art."""
        # Rebuilding the filters when the frame size changes would restart their frame count.
        options: dict[str, float] = {"threads": threads, "reinit_filter": 0}
        if self.start_seconds:
            options["ss"] = self.start_seconds
        if self.end_seconds is not None:
            options["t"] = self.end_seconds - (self.start_seconds or 0)
        # A relative name with a leading dash or a colon would be read as an option or a protocol.
        return ffmpeg.input(str(self.path.absolute()), **options)["V:0"]


@dataclass(frozen=True)
class Job:
    segment: Segment
    target: Path
    options: dict[str, Any]


def command_line(outputs: Sequence[Any], *options: str) -> list[str]:
    program = shutil.which("ffmpeg")
    if program is None:
        raise NcdError("ffmpeg is not on the PATH; install it with your package manager or `make setup`")
    return [program, *GLOBAL_OPTIONS, *options, *ffmpeg.merge_outputs(*outputs).get_args()]


def run_jobs(jobs: Sequence[Job], *options: str) -> list[str]:
    """Run the jobs and return what ffmpeg complained of in each, or "" for none."""
    if not jobs:
        return []
    size = sum(job.segment.path.stat().st_size for job in jobs)
    if len(jobs) == 1 or size <= BATCH_BYTES:
        complaint = _run(jobs, options, TIMEOUT_SECONDS + TIMEOUT_SECONDS_PER_MEGABYTE * size / 1e6)
        if len(jobs) == 1 or not complaint:
            return [complaint] * len(jobs)
    half = len(jobs) // 2
    return run_jobs(jobs[:half], *options) + run_jobs(jobs[half:], *options)


def _run(jobs: Sequence[Job], options: Sequence[str], timeout_seconds: float) -> str:
    for job in jobs:
        job.target.write_bytes(b"")
    outputs = [job.segment.stream().output(str(job.target), threads=1, **job.options) for job in jobs]
    try:
        finished = subprocess.run(
            command_line(outputs, *options), capture_output=True, timeout=timeout_seconds, check=False
        )
    except subprocess.TimeoutExpired:
        for job in jobs:
            job.target.write_bytes(b"")
        return f"ffmpeg gave no result within {timeout_seconds:.0f} s"
    return first_complaint(finished.stderr, finished.returncode, jobs[0].segment.path)


def first_complaint(log: bytes, status: int, path: Path) -> str:
    """ffmpeg's first error, free of memory addresses and of the path so that it reads the same on every run."""
    text = log.decode(errors="replace").strip()
    if "No space left on device" in text:
        raise NcdError("the disk is full: ffmpeg could not write decoded frames to the temporary folder")
    if "matches no streams" in text:
        return "it has no video stream"
    if not text:
        return f"ffmpeg ended with status {status}" if status else ""
    line = text.replace(f"{path.absolute()}: ", "").splitlines()[0]
    return re.sub(r"\[[^\]]* @ 0x[0-9a-f]+\] ", "", line)
