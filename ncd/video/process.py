"""Running ffmpeg on several clips at once, because starting it costs more than decoding a short clip."""

import math
import os
import re
import shutil
import stat
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import IO, Any, Self

import ffmpeg

from ncd.core.parallel import cancellation, raise_if_cancelled
from ncd.errors import NcdError

# Each clip of a batch holds a decoder open, and only small files gain from sharing a process.
BATCH_BYTES = 16 << 20
TIMEOUT_SECONDS = 120.0
TIMEOUT_SECONDS_PER_MEGABYTE = 10.0
WATCH_SECONDS = 0.1
# Windows takes a command line of 32,767 characters, quotes included.
MAX_COMMAND_CHARACTERS = 24_000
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


class FfmpegTimeoutError(VideoError):
    """ffmpeg hung."""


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
    arguments = map(os.fsdecode, ffmpeg.merge_outputs(*outputs).get_args())
    return [find_program("ffmpeg"), *GLOBAL_OPTIONS, *options, *arguments]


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


def timeout_seconds(size_bytes: int) -> float:
    return TIMEOUT_SECONDS + TIMEOUT_SECONDS_PER_MEGABYTE * size_bytes / 1e6


class Process:
    """A running ffmpeg or ffprobe. It is killed when it hangs, when its work is cancelled, and on leaving."""

    def __init__(self, command: Sequence[str], folder: Path | None = None) -> None:
        raise_if_cancelled()
        # A file takes the log, because an unread pipe would block ffmpeg once it is full.
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed on leaving)
        self._process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=self._log, cwd=folder
        )
        assert self._process.stdout is not None
        self.output: IO[bytes] = self._process.stdout
        self._deadline = math.inf
        self._timed_out = False
        self._left = threading.Event()
        threading.Thread(target=self._watch, args=[cancellation()], daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._left.set()
        self._process.kill()
        self._process.wait()
        self.output.close()
        self._log.close()

    @contextmanager
    def waiting(self, size_bytes: int = 0) -> Iterator[None]:
        """Limit the time of a read from `output` to what this much video may take."""
        seconds = timeout_seconds(size_bytes)
        self._deadline = time.monotonic() + seconds
        yield
        self._deadline = math.inf
        raise_if_cancelled()
        if self._timed_out:
            raise FfmpegTimeoutError(f"ffmpeg gave no result within {seconds:.0f} s")

    def finish(self) -> tuple[bytes, int]:
        """The log and the exit status."""
        with self.waiting():
            status = self._process.wait()
        self._log.seek(0)
        return self._log.read(), status

    def _watch(self, cancelled: threading.Event) -> None:
        while not self._left.wait(WATCH_SECONDS):
            self._timed_out |= time.monotonic() > self._deadline
            if self._timed_out or cancelled.is_set():
                self._process.kill()


def run_program(command: Sequence[str], size_bytes: int = 0) -> subprocess.CompletedProcess[bytes]:
    """Run ffmpeg or ffprobe over this much video, and give up on it if it hangs."""
    with Process(command) as process:
        with process.waiting(size_bytes):
            output = process.output.read()
        log, status = process.finish()
    return subprocess.CompletedProcess(command, status, output, log)


def run_jobs(jobs: Sequence[Job], *options: str) -> list[str]:
    """Run the jobs and return ffmpeg's first error in each, or "" for none."""
    if not jobs:
        return []
    try:
        size = sum(checked_size(job.segment.path) for job in jobs)
        characters = sum(len(f"{job.segment.path.absolute()}{job}") for job in jobs)
        if len(jobs) == 1 or (size <= BATCH_BYTES and characters <= MAX_COMMAND_CHARACTERS):
            message = _run(jobs, options, size)
            if len(jobs) == 1 or not message:
                return [message] * len(jobs)
    except VideoError as error:
        if len(jobs) == 1:
            jobs[0].target.write_bytes(b"")
            return [str(error)]
        # Halving would wait for the same file again at each level.
        if isinstance(error, FfmpegTimeoutError):
            return [message for job in jobs for message in run_jobs([job], *options)]
    half = len(jobs) // 2
    return run_jobs(jobs[:half], *options) + run_jobs(jobs[half:], *options)


def _run(jobs: Sequence[Job], options: Sequence[str], size_bytes: int) -> str:
    for job in jobs:
        job.target.write_bytes(b"")
    outputs = [job.segment.stream().output(str(job.target), threads=1, **job.options) for job in jobs]
    finished = run_program(command_line(outputs, *options), size_bytes)
    return first_error(finished.stderr, finished.returncode, jobs[0].segment.path)


def first_error(log: bytes, status: int, path: Path) -> str:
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
    # Bytes, because ffmpeg-python fails on a name that is not UTF-8.
    return ffmpeg.input(os.fsencode(path.absolute()), **options)["V:0"]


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
