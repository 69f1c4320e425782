"""A video's output folder. It appears whole or not at all, with a receipt that says what it was made from."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ncd.core.parallel import raise_if_cancelled
from ncd.errors import NcdError
from ncd.flow.export.settings import ExportSettings
from ncd.video.process import checked_size

RECEIPT = ".ncd-flow.json"
LOCK_WAIT_SECONDS = 0.2


class OutputError(NcdError):
    """One video's output folder holds something that must not be replaced."""


@dataclass(frozen=True)
class Receipt:
    video: str
    video_status: list[int]  # while these stay the same, the video need not be hashed again
    video_sha256: str
    settings: dict[str, Any]
    file_bytes: dict[str, int]


class Output:
    def __init__(self, video: Path, folder: Path, settings: ExportSettings, overwrite: bool) -> None:
        checked_size(video)
        status = video.stat()
        self.video = video
        self.folder = folder
        self._real_path = str(video.resolve())
        self._status = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        self._settings = asdict(settings)
        self._overwrite = overwrite

    def needs_writing(self) -> bool:
        """False if the folder is up to date. Raises `OutputError` if it holds something that must be kept."""
        receipt = self._read_receipt()
        found = _file_bytes(self.folder) if self.folder.exists() else {}
        written = {**receipt.file_bytes, RECEIPT: found.get(RECEIPT, 0)} if receipt else {}
        if receipt:
            same_path = receipt.video == self._real_path
            untouched = same_path and receipt.video_status == self._status
            same_video = untouched or receipt.video_sha256 == self._sha256
            if same_video and receipt.settings == self._settings and written.items() <= found.items():
                return False
            if not self._overwrite:
                self._refuse_other_work(receipt, same_path or same_video)
        if foreign := found.items() - written.items():
            raise _not_ours(self.folder / min(foreign)[0])
        return True

    def make(self, write: Callable[[Path], None]) -> None:
        """Have `write` fill a hidden folder, then put that in place of the old output."""
        tag = hashlib.sha256(os.fsencode(self.folder.name)).hexdigest()[:16]
        with _empty_locked_folder(self.folder.with_name(f".ncd-flow-{tag}.partial")) as staging:
            # Another run may have made it while this one waited.
            if not self.needs_writing():
                return
            # Hashed first, so that a video that changes meanwhile does not match its receipt.
            sha256 = self._sha256
            fresh = staging / "fresh"
            fresh.mkdir()
            write(fresh)
            receipt = Receipt(self._real_path, self._status, sha256, self._settings, _file_bytes(fresh))
            (fresh / RECEIPT).write_text(json.dumps(vars(receipt)))
            # Someone may have put a file into the old folder meanwhile.
            if self.needs_writing():
                with suppress(FileNotFoundError):
                    self.folder.rename(staging / "old")
                fresh.rename(self.folder)

    @cached_property
    def _sha256(self) -> str:
        with self.video.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def _read_receipt(self) -> Receipt | None:
        if self.folder.is_symlink() or self.folder.is_file():
            raise _not_ours(self.folder)
        try:
            return Receipt(**json.loads((self.folder / RECEIPT).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def _refuse_other_work(self, receipt: Receipt, of_this_video: bool) -> None:
        """Another video, format or step is a different result that may have taken hours, not a stale one."""
        advice = "choose another --out, or replace it with --overwrite"
        if not of_this_video:
            raise OutputError(f"{self.folder} holds the output of {receipt.video}; {advice}")
        for name in ("format", "step"):
            if receipt.settings[name] != self._settings[name]:
                raise OutputError(f"{self.folder} was made with --{name} {receipt.settings[name]}; {advice}")


def _not_ours(path: Path) -> OutputError:
    return OutputError(f"{path} was not written by ncd flow; move it, or choose another --out")


def _file_bytes(folder: Path) -> dict[str, int]:
    with os.scandir(folder) as entries:
        return {entry.name: entry.stat(follow_symlinks=False).st_size for entry in entries}


@contextmanager
def _empty_locked_folder(folder: Path) -> Iterator[Path]:
    """Wait for any live run that works in the folder, and clear away what a killed one left."""
    lock_file = folder.with_suffix(".lock")
    lock = FileLock(lock_file)
    while not lock.is_locked:
        raise_if_cancelled()
        with suppress(Timeout):
            lock.acquire(timeout=LOCK_WAIT_SECONDS)
    try:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        # Deleted while it is held, so that a waiting run locks a new file. On Windows, releasing deletes it.
        with suppress(OSError):
            lock_file.unlink()
        lock.release()
