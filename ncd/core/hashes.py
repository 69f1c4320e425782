"""Hashes of the videos' bytes, remembered by each file's size and times."""

import hashlib
import json
import os
import stat
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ncd.core.files import write_atomically
from ncd.core.parallel import parallel_map
from ncd.errors import TransientError

_HEX_DIGITS = 20
_SAVE_EVERY_SECONDS = 30
# Some file systems keep times to two seconds, so a file this fresh could change again unnoticed.
_SETTLING_NANOSECONDS = 2 * 10**9


def content_hashes(root: Path, paths: Iterable[str], store: Path, show_progress: bool = True) -> dict[str, str]:
    """The hash of each file, by its path under the root.

    An empty or unreadable file gets a hash of its path, so that decode reports each one.
    """
    folder = str(root.resolve())
    cache = store / "hashes.json"
    remembered = _read_cache(cache)
    hashes = {}
    stamps = {}
    for path in paths:
        file = os.path.join(folder, path)  # noqa: PTH118 (pathlib doubles the time of a warm scan)
        stamp = _stamp(file)
        remembered_stamp, _, digest = remembered.get(file, "").partition("=")
        if stamp and stamp == remembered_stamp:
            hashes[path] = digest
            continue
        hashes[path] = no_content_hash(path)
        if stamp:
            stamps[path] = file, stamp
    return hashes | _hash_and_remember(stamps, cache, show_progress) if stamps else hashes


def no_content_hash(path: str) -> str:
    return hashlib.sha256(b"no content: " + os.fsencode(path)).hexdigest()[:_HEX_DIGITS]


class Source(NamedTuple):
    """A file, and the hash that `content_hashes` gave it."""

    root: Path
    path: str
    content_hash: str


def sources_of(files: Sequence[Path], store: Path) -> list[Source]:
    hashes = content_hashes(Path(), map(str, files), store, show_progress=False)
    return [Source(Path(), str(file), hashes[str(file)]) for file in files]


class FileWatch:
    """Tells whether named files have held their expected bytes ever since it was made."""

    def __init__(self, sources: Mapping[str, Source], store: Path) -> None:
        self._sources = sources
        self._before = {source: _status(source) for source in set(sources.values())}
        self._hashes = {
            root: content_hashes(root, [source.path for source in self._before if source.root == root], store, False)
            for root in {source.root for source in self._before}
        }

    def change(self, name: str) -> TransientError | None:
        if not (source := self._sources.get(name)):
            return None
        before, now = self._before[source], _status(source)
        if self._hashes[source.root][source.path] == source.content_hash and _is_same_file(before, now):
            return None
        what = "changed" if before and now else "was moved or out of reach"
        return TransientError(f"it {what} after it was scanned; the next run tries it again")


def _status(source: Source) -> os.stat_result | None:
    try:
        return (source.root / source.path).stat()
    except OSError:
        return None


def _is_same_file(before: os.stat_result | None, now: os.stat_result | None) -> bool:
    if not (before and now):
        return before is now
    # A new hard link, as DVC makes them, changes the ctime too.
    untouched = before.st_ctime_ns == now.st_ctime_ns or before.st_nlink != now.st_nlink
    return untouched and (before.st_size, before.st_mtime_ns) == (now.st_size, now.st_mtime_ns)


def _stamp(path: str) -> str:
    """Size and times, or "" if there is nothing to read. The ctime tells of a file that was moved into place."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return ""
    has_content = status.st_size and stat.S_ISREG(status.st_mode)
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}" if has_content else ""


def _hash_and_remember(stamps: dict[str, tuple[str, str]], cache: Path, show_progress: bool) -> dict[str, str]:
    hashes = {}
    entries = {}
    started = time.time_ns()
    last_saved = time.monotonic()
    digests = parallel_map(
        _hash_file, [file for file, _ in stamps.values()], "Hashing videos" if show_progress else None
    )
    try:
        for (path, (file, stamp)), digest in zip(stamps.items(), digests, strict=True):
            if digest is None:
                continue
            hashes[path] = digest
            if abs(started - int(stamp.split(":")[1])) > _SETTLING_NANOSECONDS:
                entries[file] = f"{stamp}={digest}"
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
    # Read again, to keep what another run has added meanwhile.
    kept = {path: entry for path, entry in _read_cache(cache).items() if path in entries or _stamp(path)}
    write_atomically(cache, json.dumps(kept | entries).encode())
