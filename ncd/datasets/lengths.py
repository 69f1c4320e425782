"""How long a dataset's files are, and which cannot be read, within seconds however many and large they are."""

import hashlib
import json
import os
import stat
import tempfile
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from ncd.core.files import write_json
from ncd.core.parallel import map_stream
from ncd.video.process import Segment, VideoError, checked_size, find_program, run_program

MAX_FILES = 1000
MAX_SECONDS = 6.0
# A few long recordings can hold most of the footage, so they are not left to chance.
_LARGEST_FILES = 8
# Up to this size a file is checked as decoding will check it. Of a larger one only the header is read.
_SMALL_BYTES = 8 << 20
_FILES_PER_PROCESS = 16


@dataclass(frozen=True)
class Lengths:
    """By path. Each file is in `seconds` or in `errors`."""

    seconds: dict[str, float]
    errors: dict[str, str]
    estimated: set[str]  # files that were not opened, whose seconds follow from their size


def measure_lengths(root: Path, paths: Collection[str], store: Path | None = None) -> Lengths:
    """Open a fixed sample of the files, or as much of it as time allows. A store remembers the lengths."""
    folder = root.resolve()
    sizes, stamps, errors = {}, {}, {}
    for path in paths:
        file = os.path.join(folder, path)  # noqa: PTH118 (pathlib is slow on 100,000 files)
        try:
            status = _status(file)
            sizes[path], stamps[path] = status.st_size, f"{file}:{status.st_size}:{status.st_mtime_ns}"
        except VideoError as error:
            errors[path] = str(error)
    largest = sorted(sizes, key=lambda path: (-sizes[path], path))[:_LARGEST_FILES]
    drawn = sorted(sizes.keys() - set(largest), key=lambda path: hashlib.sha256(os.fsencode(path)).digest())
    sample = [*largest, *drawn][:MAX_FILES]

    remembered = _remembered(store)
    seconds = {path: remembered[stamps[path]] for path in sample if stamps[path] in remembered}
    if missing := [path for path in sample if path not in seconds]:
        for path, result in _measure_in_time(folder, missing, sizes).items():
            if isinstance(result, VideoError):
                errors[path] = str(result)
            else:
                seconds[path] = result
        if store:
            write_json(store / "lengths.json", {stamps[path]: length for path, length in seconds.items()})

    typical = (seconds.keys() - set(largest)) or seconds.keys()
    seconds_per_byte = sum(seconds[path] for path in typical) / max(sum(sizes[path] for path in typical), 1)
    estimates = {
        path: size * seconds_per_byte for path, size in sizes.items() if not (path in seconds or path in errors)
    }
    return Lengths(seconds | estimates, errors, set(estimates))


def _status(file: str) -> os.stat_result:
    with suppress(OSError):
        status = os.stat(file)  # noqa: PTH116
        if status.st_size and stat.S_ISREG(status.st_mode) and os.access(file, os.R_OK):
            return status
    if Path(file).is_symlink() and not os.path.exists(file):  # noqa: PTH110
        raise VideoError(f"it links to {str(Path(file).readlink())!r}, which is missing or not mounted")
    checked_size(Path(file))
    return Path(file).stat()


def _remembered(store: Path | None) -> dict[str, float]:
    """A missing or damaged record only costs time."""
    with suppress(OSError, ValueError, TypeError):
        if store:
            return {stamp: float(n) for stamp, n in dict(json.loads((store / "lengths.json").read_bytes())).items()}
    return {}


def _measure_in_time(folder: Path, paths: list[str], sizes: dict[str, int]) -> dict[str, float | VideoError]:
    batches: list[list[str]] = [[]]
    for path in paths:
        batch = batches[-1]
        if batch and (len(batch) == _FILES_PER_PROCESS or sum(sizes[p] for p in (*batch, path)) > _SMALL_BYTES):
            batches.append([])
        batches[-1].append(path)

    def measure(batch: list[str]) -> list[float | VideoError]:
        files = [folder / path for path in batch]
        return [_large_file(files[0], sizes[batch[0]])] if sizes[batch[0]] > _SMALL_BYTES else _small_files(files)

    deadline = time.monotonic() + MAX_SECONDS
    measured = map_stream(measure, takewhile(lambda _: time.monotonic() < deadline, batches))
    return dict(zip(paths, [result for results in measured for result in results], strict=False))


def _small_files(files: Sequence[Path]) -> list[float | VideoError]:
    # Imported here, so that a scan with nothing to measure is spared numpy.
    from ncd.video.timeline import frame_times

    listed = frame_times([Segment(file) for file in files])
    return [timing if isinstance(timing, VideoError) else timing.end_seconds for timing in listed]


def _large_file(file: Path, size: int) -> float | VideoError:
    options = ["-select_streams", "V:0", "-show_entries", "stream=index:format=duration", "-of", "json"]
    try:
        probe = run_program([find_program("ffprobe"), *options, str(file)])
    except VideoError as error:
        return error
    header = {} if probe.returncode else json.loads(probe.stdout.decode(errors="replace"))
    if not header.get("streams"):
        return _small_files([file])[0]
    if stated := header["format"].get("duration"):
        return float(stated)
    # A raw stream, or a recording that was never closed, states no length. Its beginning stands for the rest.
    with tempfile.TemporaryDirectory() as scratch, file.open("rb") as source:
        head = Path(scratch, f"head{file.suffix}")
        head.write_bytes(source.read(_SMALL_BYTES))
        (seconds,) = _small_files([head])
    return _small_files([file])[0] if isinstance(seconds, VideoError) else seconds * size / _SMALL_BYTES
