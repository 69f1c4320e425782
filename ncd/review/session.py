"""The labels file while the page is open. It is the only record: every act starts from it and ends in it."""

import os
import shutil
import tempfile
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock

from ncd.core.files import atomic_path, digest
from ncd.datasets.labels_edit import edited
from ncd.datasets.labels_file import saved_as
from ncd.errors import NcdError
from ncd.review.acts import ON_SETS, Act, plan
from ncd.review.findings import Findings
from ncd.review.footage import Footage
from ncd.review.reading import Reading

MAX_UNDO = 100


class Saved(NamedTuple):
    path: Path
    content: bytes | None  # None where there is no file


@dataclass(frozen=True)
class Change:
    text: str
    others: np.ndarray  # the clips that changed their class or cluster, apart from those that the act was on
    were: np.ndarray  # their earlier titles
    touches_time: bool


class Undo(NamedTuple):
    text: str
    before: Saved
    subjects: Sequence[int]
    is_by_hand: bool


class Session:
    """`revision` counts the changes, and `problem` says why the file on disk cannot be read, if so."""

    def __init__(self, labels: Path, footage: Footage, findings: Findings | None, store: Path) -> None:
        self.footage, self._findings, self._store, self._labels = footage, findings, store, labels
        self.lock = threading.RLock()
        store.mkdir(parents=True, exist_ok=True)
        # Against a second server on the same project.
        self._file_lock = FileLock(store / f".labels-{digest(str(labels))}.lock")
        self.saved = self._on_disk()
        self.reading = Reading.of(labels, footage, findings, store)
        self.revision, self.problem = 0, ""
        self.change: Change | None = None
        self.history: deque[Undo] = deque(maxlen=MAX_UNDO)

    def current(self) -> Reading:
        """With any edit by hand taken in. While the file cannot be read, its last sound state."""
        with self.lock:
            try:
                if (saved := self._on_disk()) != self.saved:
                    reading = Reading.of(self._labels, self.footage, self._findings, self._store)
                    lost = len(_statements(self.reading) - _statements(reading))
                    text = f"{saved.path.name} was changed outside this page" + f", and lost {lost} of its rows" * (
                        lost > 0
                    )
                    self.history.append(Undo(text, self.saved, [], is_by_hand=True))
                    self._adopt(saved, reading, text, [])
                self.problem = ""
            except (NcdError, OSError) as error:
                self.problem = str(error)
            return self.reading

    def act(self, act: Act) -> None:
        with self.lock, self._file_lock:
            self._catch_up(act.revision if act.kind in ON_SETS else None)
            planned, before = plan(act, self.reading), self.saved
            self._save(Saved(before.path, edited(before.path, planned.rows)), planned.text, planned.subjects)
            self.history.append(Undo(planned.text, before, planned.subjects, is_by_hand=False))

    def undo(self, revision: int) -> None:
        """Edits by hand are in the history too, so the file goes back to just the bytes that it had."""
        with self.lock, self._file_lock:
            self._catch_up(revision)
            if not self.history or self.history[-1].before.path != self.saved.path:
                raise NcdError("there is nothing to undo")
            last = self.history[-1]
            self._save(last.before, f"Undone: {last.text}", last.subjects)
            self.history.pop()

    def _catch_up(self, revision: int | None) -> None:
        self.current()
        if self.problem:
            raise NcdError(f"{self.problem}. Nothing is saved until that is mended")
        if revision not in (None, self.revision):
            raise NcdError("the labels have just changed in another tab or by hand; look again, and repeat this")

    def _on_disk(self) -> Saved:
        path = saved_as(self._labels)
        return Saved(path, path.read_bytes() if path.exists() else None)

    def _save(self, saved: Saved, text: str, subjects: Sequence[int]) -> None:
        """Nothing is written that the pipeline would refuse."""
        with tempfile.TemporaryDirectory() as folder:
            trial = Path(folder, saved.path.name)
            trial.write_bytes(saved.content or b"")
            try:
                reading = Reading.of(trial, self.footage, self._findings, self._store)
            except NcdError as error:
                raise NcdError(str(error).replace(str(trial), trial.name)) from None
        warnings = [warning.replace(str(trial), str(saved.path)) for warning in reading.warnings]
        if self._on_disk() != self.saved:
            raise NcdError("the labels have just changed by hand; look again, and repeat this")
        if saved.content is None:
            saved.path.unlink()
        else:
            _write_durably(saved.path.resolve(), saved.content)
        self._adopt(saved, replace(reading, warnings=warnings), text, subjects)

    def _adopt(self, saved: Saved, reading: Reading, text: str, subjects: Sequence[int]) -> None:
        others = were = np.zeros(0, int)
        if self._findings:
            others = np.setdiff1d(np.flatnonzero(self.reading.board.titles != reading.board.titles), subjects)
            were = self.reading.board.titles[others]
        self.change = Change(text, others, were, reading.time.recordings != self.reading.time.recordings)
        self.saved, self.reading = saved, reading
        self.revision += 1


def _statements(reading: Reading) -> set[object]:
    return {replace(row, line=0, label="") for row in reading.file.rows if row.label}


def _write_durably(path: Path, content: bytes) -> None:
    """Unlike a result, a label cannot be computed again after a power cut."""
    with atomic_path(path) as unfinished, unfinished.open("wb") as file:
        if path.exists():
            shutil.copymode(path, unfinished)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
