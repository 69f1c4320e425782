"""Hashes of the videos' bytes, remembered by size and modification time."""

import hashlib
import json
import os
import stat
import time
from collections.abc import Iterable
from pathlib import Path

_HEX_DIGITS = 20
_SAVE_EVERY_SECONDS = 30
# Some file systems keep times to two seconds, so a file this fresh could change again unnoticed.
_SETTLING_NANOSECONDS = 2 * 10**9


def content_hashes(root: Path, paths: Iterable[str], cache: Path) -> dict[str, str]:
    """The hash of each file, by its path under the root.

    An empty or unreadable file gets a hash of its path, so that decode reports each one.
    """
    prefix = f"{root.resolve()}/"
    remembered = _read_cache(cache)
    hashes = {}
    stamps = {}
    for path in paths:
        stamp = _stamp(prefix + path)
        remembered_stamp, _, digest = remembered.get(prefix + path, "").partition("=")
        if stamp and stamp == remembered_stamp:
            hashes[path] = digest
            continue
        hashes[path] = hashlib.sha256(b"no content: " + os.fsencode(path)).hexdigest()[:_HEX_DIGITS]
        if stamp:
            stamps[path] = stamp
    return hashes | _hash_and_remember(prefix, stamps, cache) if stamps else hashes


def _stamp(path: str) -> str:
    """Size and modification time, or "" if there is nothing to read."""
    try:
        status = os.stat(path)  # noqa: PTH116 (pathlib doubles the time of a warm scan)
    except OSError:
        return ""
    return f"{status.st_size}:{status.st_mtime_ns}" if status.st_size and stat.S_ISREG(status.st_mode) else ""


def _hash_and_remember(prefix: str, stamps: dict[str, str], cache: Path) -> dict[str, str]:
    from ncd.pipeline.parallel import parallel_map

    hashes = {}
    entries = {}
    started = time.time_ns()
    last_saved = time.monotonic()
    digests = parallel_map(_hash_file, [prefix + path for path in stamps], "Hashing videos")
    try:
        for (path, stamp), digest in zip(stamps.items(), digests, strict=True):
            if digest is None:
                continue
            hashes[path] = digest
            if abs(started - int(stamp.partition(":")[2])) > _SETTLING_NANOSECONDS:
                entries[prefix + path] = f"{stamp}={digest}"
            if time.monotonic() - last_saved > _SAVE_EVERY_SECONDS:
                _add_to_cache(cache, entries)
                last_saved = time.monotonic()
    finally:
        _add_to_cache(cache, entries)
    return hashes


def _hash_file(path: str) -> str | None:
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:_HEX_DIGITS]
    except OSError:
        return None


def _read_cache(cache: Path) -> dict[str, str]:
    """A missing or damaged cache only costs time."""
    try:
        return {path: str(entry) for path, entry in dict(json.loads(cache.read_bytes())).items()}
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def _add_to_cache(cache: Path, entries: dict[str, str]) -> None:
    from ncd.pipeline.store import write_atomically

    # Read again, to keep what another run has added meanwhile.
    kept = {path: entry for path, entry in _read_cache(cache).items() if path in entries or _stamp(path)}
    write_atomically(cache, json.dumps(kept | entries).encode())
