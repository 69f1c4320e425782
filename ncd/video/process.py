"""Running ffmpeg: on several clips at once, because starting it costs more than decoding a short clip."""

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
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, Self

import ffmpeg

from ncd.core.parallel import cancellation, raise_if_cancelled
from ncd.errors import NcdError, TransientError

# Each clip of a batch holds a decoder open, and only small files gain from sharing a process.
BATCH_BYTES = 16 << 20
# Windows takes a command line of 32,767 characters, quotes included, and Linux 128 KiB in one argument.
MAX_COMMAND_CHARACTERS = 24_000 if os.name == "nt" else 96_000
TIMEOUT_SECONDS = 120.0
TIMEOUT_SECONDS_PER_MEGABYTE = 10.0
WATCH_SECONDS = 0.1
LOG_OPTIONS = ("-hide_banner", "-loglevel", "level+info")
GLOBAL_OPTIONS = ("-nostdin", "-y", "-nostats", *LOG_OPTIONS, "-filter_threads", "1")
ERROR_LINE = re.compile(r"^(?:\[[^\]\n]*\] )*?\[(?:error|fatal|panic)\] +(\S.*)", re.MULTILINE)
# The system's errors that say nothing about a file's content.
SYSTEM_ERROR = re.compile(
    "Input/output error|I/O error|No such (file|device)|Permission denied|Stale (NFS )?file handle|Host is down|"
    "timed out|not connected|temporarily unavailable|Cannot allocate memory|Too many open files"
)


class VideoError(NcdError):
    """One video cannot be read. The message is the `reason`, after the `path` if there is one."""

    def __init__(self, reason: str, path: str | Path | None = None) -> None:
        super().__init__(reason if path is None else f"{path}: {reason}")
        self.reason = reason
        self.path = path

    def naming(self, path: str | Path) -> Self:
        return type(self)(self.reason, path)


def video_error(error: NcdError, path: str | Path) -> VideoError:
    """Why the store has no entry for this video."""
    return (error if isinstance(error, VideoError) else VideoError(str(error))).naming(path)


class TransientVideoError(VideoError, TransientError):
    """The machine failed, and the video may be sound."""


class FfmpegTimeoutError(TransientVideoError):
    """ffmpeg hung."""


@dataclass(frozen=True)
class Segment:
    """A video file, or the frames of it that a player shows from one time until before another."""

    path: Path
    start_seconds: float | None = None
    end_seconds: float | None = None

    @property
    def is_whole(self) -> bool:
        return not self.start_seconds and self.end_seconds is None


@dataclass(frozen=True)
class Input:
    """A file as ffmpeg is to read it: with these options, and through these filters first."""

    path: Path
    options: dict[str, Any] = field(default_factory=dict)
    filters: tuple[str, ...] = ()

    def stream(self, threads: int = 1) -> Any:
        """The first video stream that is not cover art."""
        # A relative name with a leading dash or a colon would be read as an option or a protocol.
        # Bytes, because ffmpeg-python fails on a name that is not UTF-8.
        name = os.fsencode(self.path.absolute())
        # Rebuilding the filters when the frame size changes would restart their frame count.
        return ffmpeg.input(name, threads=threads, reinit_filter=0, **self.options, **self.format_flags)["V:0"]

    @property
    def format_flags(self) -> dict[str, str]:
        """AVI is timed by counting its chunks, so damage would shift all that follows. Its index keeps the count."""
        return {"fflags": "+sortdts"} if self.path.suffix.lower() == ".avi" and _is_finished_avi(self.path) else {}


@dataclass(frozen=True)
class Job:
    input: Input
    target: Path  # its folder is ffmpeg's working folder
    options: dict[str, Any]


@dataclass(frozen=True)
class Log:
    """What ffmpeg said of one input."""

    error: VideoError | None = None
    description: str = ""  # of the video stream: its codec, colours and size
    has_corrupt_packet: bool = False  # which to ffprobe is no error


def find_program(name: str) -> str:
    program = shutil.which(name)
    if program is None:
        raise NcdError(f"{name} is not on the PATH; install ffmpeg with your package manager or `make setup`")
    return str(Path(program).absolute())


def command_line(outputs: Sequence[Any], *options: str) -> list[str]:
    arguments = map(os.fsdecode, ffmpeg.merge_outputs(*outputs).get_args())
    return [find_program("ffmpeg"), *GLOBAL_OPTIONS, *options, *arguments]


@contextmanager
def reading(path: Path) -> Iterator[IO[bytes]]:
    """A video's bytes. A pipe or a device is refused, as it could block for ever."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise VideoError("it is not a regular file")
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise TransientVideoError(f"it cannot be opened: {error.strerror}") from None


def checked_size(path: Path) -> int:
    """The bytes in a file that can be opened and is not empty."""
    with reading(path) as file:
        if size := file.seek(0, 2):
            return size
    raise VideoError("the file is empty")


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


def run_program(
    command: Sequence[str], size_bytes: int = 0, folder: Path | None = None
) -> subprocess.CompletedProcess[bytes]:
    """Run ffmpeg or ffprobe over this much video, and give up on it if it hangs."""
    with Process(command, folder) as process:
        with process.waiting(size_bytes):
            output = process.output.read()
        log, status = process.finish()
    return subprocess.CompletedProcess(command, status, output, log)


def _is_finished_avi(path: Path) -> bool:
    """Whether its parts add up to its size. The index of a recording that broke off leaves out the last frames."""
    with suppress(VideoError), reading(path) as file:
        while (head := file.read(8)).startswith(b"RIFF"):
            size = int.from_bytes(head[4:], "little")
            file.seek(size + size % 2, os.SEEK_CUR)
        return not head and file.tell() == file.seek(0, os.SEEK_END)
    return False


def run_ffprobe(source: Input, entries: str) -> tuple[str, Log]:
    """A line such as `packet|pts=0|dts=0` for each section of the `entries`. Raises if the file cannot be opened."""
    options = ["-select_streams", "V:0", "-show_entries", entries, "-of", "compact"]
    if "format" in source.options:
        options += ["-f", source.options["format"]]
    options += [part for name, value in source.format_flags.items() for part in (f"-{name}", value)]
    command = [find_program("ffprobe"), *LOG_OPTIONS, *options, str(source.path.absolute())]
    finished = run_program(command, checked_size(source.path))
    error = first_error(finished.stderr, finished.returncode, source.path)
    if error and (finished.returncode or isinstance(error, TransientError)):
        raise error
    log = Log(error, _description(finished.stderr, 0), b"Packet corrupt" in finished.stderr)
    return finished.stdout.decode(errors="replace"), log


def run_jobs(jobs: Sequence[Job], *options: str) -> list[Log]:
    """Run the jobs, in as few processes as they allow. A batch with an error is halved until the error has an owner."""
    if not jobs:
        return []
    try:
        size = sum(checked_size(job.input.path) for job in jobs)
        if len(jobs) == 1 or _can_share_process(jobs, size):
            logs = _run(jobs, options, size)
            if len(jobs) == 1 or not logs[0].error:
                return logs
    except VideoError as error:
        if len(jobs) == 1:
            jobs[0].target.write_bytes(b"")
            return [Log(error)]
        # Halving would wait for the same file again at each level.
        if isinstance(error, FfmpegTimeoutError):
            return [log for job in jobs for log in run_jobs([job], *options)]
    half = len(jobs) // 2
    return run_jobs(jobs[:half], *options) + run_jobs(jobs[half:], *options)


def _can_share_process(jobs: Sequence[Job], size_bytes: int) -> bool:
    characters = sum(len(f"{job.input.path.absolute()}{job}") for job in jobs)
    # -copyts applies to all of a process's inputs.
    agree = len({"copyts" in job.input.options for job in jobs}) == 1
    return agree and size_bytes <= BATCH_BYTES and characters <= MAX_COMMAND_CHARACTERS


def _run(jobs: Sequence[Job], options: Sequence[str], size_bytes: int) -> list[Log]:
    for job in jobs:
        job.target.write_bytes(b"")
    outputs = [job.input.stream().output(str(job.target), threads=1, **job.options) for job in jobs]
    command = command_line(outputs, *options)
    finished = run_program(command, size_bytes, jobs[0].target.parent)
    error = first_error(finished.stderr, finished.returncode, jobs[0].input.path)
    # Jobs with one input share it, so inputs and jobs are not numbered alike.
    paths = [path for option, path in pairwise(command) if option == "-i"]
    return [Log(error, _description(finished.stderr, paths.index(str(job.input.path.absolute())))) for job in jobs]


def _description(log: bytes, input_number: int) -> str:
    # The inputs are described before the outputs, whose streams are numbered in the same way.
    streams = re.finditer(rb"^\[info\] +Stream #%d:\d+\S*: Video: (.*)" % input_number, log, re.MULTILINE)
    return next((line[1].decode(errors="replace") for line in streams if b"attached pic" not in line[1]), "")


def first_error(log: bytes, status: int, path: Path) -> VideoError | None:
    """ffmpeg's first error, without memory addresses or the path, so that it reads the same on every run."""
    text = log.decode(errors="surrogateescape").replace(f"{path.absolute()}: ", "")
    errors = [line.strip().encode(errors="replace").decode() for line in ERROR_LINE.findall(text)]
    joined = "\n".join(errors)
    if "No space left on device" in joined:
        raise NcdError("the disk is full: ffmpeg could not write its output")
    # ffmpeg catches SIGINT and SIGTERM, and ends with status 255.
    if status < 0 or "Exiting normally, received signal" in text:
        return TransientVideoError("ffmpeg was killed by a signal")
    if missing := re.search(r"No such filter: '(\w+)", joined):
        advice = "; HDR video needs it, so install a build with libzimg" if missing[1] == "zscale" else ""
        return TransientVideoError(f"this ffmpeg lacks the {missing[1]} filter{advice}")
    if "matches no streams" in joined:
        return VideoError("it has no video stream")
    if not errors:
        # A loader's or a shell's message has no level.
        plain = next((line for line in text.splitlines() if line and not line.startswith("[")), "")
        return TransientVideoError(plain.strip() or f"ffmpeg ended with status {status}") if status else None
    reason = re.sub(r"\[[^\]]* @ (0x)?[0-9a-f]+\] ", "", errors[0])
    return TransientVideoError(reason) if SYSTEM_ERROR.search(reason) else VideoError(reason)
