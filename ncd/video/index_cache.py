"""The indexes of the files read lately. Each window of a recording needs its index, and listing anew is quadratic."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from ncd.video.index import Index, list_files
from ncd.video.process import VideoError, checked_size, reading

# About 40 hours of footage, in 200 MB.
MAX_CACHED_FRAMES = 4_000_000
MAX_CACHED_FILES = 1024

_cache: dict[tuple[Any, ...], Future[Index | VideoError]] = {}
_cache_lock = threading.Lock()


def indexes(paths: Sequence[Path]) -> list[Index | VideoError]:
    """Each file's index, or why it has none. A file is listed once, however many threads ask."""
    results: dict[Path, Future[Index | VideoError]] = {path: Future() for path in paths}
    versions = {}
    for path, result in results.items():
        try:
            versions[path] = _version(path)
        except VideoError as error:
            result.set_result(error)
    with _cache_lock:
        new = [path for path, version in versions.items() if version not in _cache]
        for path in versions:
            results[path] = _cache[versions[path]] = _cache.pop(versions[path], results[path])
    try:
        for path, index in zip(new, list_files(new), strict=True):
            results[path].set_result(index)
    finally:
        for path in new:
            results[path].cancel()  # no thread may wait for a listing that was broken off
        _trim_cache()
    return [results[path].result() for path in paths]


def index_of(path: Path) -> Index:
    (index,) = indexes([path])
    if isinstance(index, VideoError):
        raise index
    return index


def _version(path: Path) -> tuple[Any, ...]:
    checked_size(path)
    with reading(path):
        status = path.stat()
    return str(path.absolute()), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _trim_cache() -> None:
    """Forget failures, and the files that were used longest ago."""
    with _cache_lock:
        frames = 0
        for age, (version, result) in enumerate(reversed(list(_cache.items()))):
            if not result.done():
                continue
            index = None if result.cancelled() else result.result()
            if not isinstance(index, Index) or frames > MAX_CACHED_FRAMES or age >= MAX_CACHED_FILES:
                del _cache[version]
            else:
                frames += len(index.seconds)
