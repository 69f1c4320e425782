"""One state of the labels file, read as the pipeline reads it."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from logging.handlers import BufferingHandler
from pathlib import Path

from ncd.datasets.labels import NamedClips, NamedTime, apply_labels, label_recordings
from ncd.datasets.labels_file import LabelsFile
from ncd.datasets.names import IDLE, IGNORED, natural_order
from ncd.errors import NcdError
from ncd.review.board import Board
from ncd.review.findings import Findings
from ncd.review.footage import Footage

MAX_WARNINGS = 1000


@dataclass(frozen=True)
class Reading:
    footage: Footage
    file: LabelsFile
    clips: NamedClips
    time: NamedTime
    maybe_board: Board | None  # a project of recordings has no clips
    warnings: list[str]

    @classmethod
    def of(cls, path: Path, footage: Footage, findings: Findings | None, store: Path) -> "Reading":
        """Raises what the pipeline would."""
        with _collected_warnings() as warnings:
            file = LabelsFile.read(path)
            time = label_recordings(file, footage.root, footage.recordings, store)
            clips = apply_labels(time.rest, footage.root, footage.clips, store)
            board = Board(findings, footage, clips.answers) if findings else None
            return cls(footage, file, clips, time, board, warnings)

    @property
    def board(self) -> Board:
        if not self.maybe_board:
            raise NcdError("this project has only uncut recordings, and no clips")
        return self.maybe_board

    @cached_property
    def recording_classes(self) -> list[str]:
        names = {span.label for each in self.time.recordings for span in each.spans}
        return sorted(names - {IGNORED} | ({IDLE} if self.time.recordings else set()), key=natural_order)

    def by_age(self, names: Iterable[str]) -> list[str]:
        """The dataset's classes, and then the user's as the file first names them, so that a new one comes last."""
        spans = (span.label for each in self.footage.recordings for span in each.spans)
        given, renames = sorted({*self.footage.clips.labelled.values(), *spans}, key=natural_order), self.file.renames()
        order = [*(renames.get(name, name) for name in given), IDLE, *(row.label for row in self.file.rows)]
        wanted = dict.fromkeys(names)
        return [name for name in dict.fromkeys([*order, *wanted]) if name in wanted]

    @cached_property
    def classes(self) -> list[str]:
        """Of clips and of recordings."""
        of_clips = map(str, self.maybe_board.naming.classes) if self.maybe_board else ()
        return sorted({*of_clips, *self.recording_classes}, key=natural_order)


@contextmanager
def _collected_warnings() -> Iterator[list[str]]:
    """For the page to show. In the terminal they would be repeated at every act."""
    log, handler, warnings = logging.getLogger("ncd"), BufferingHandler(MAX_WARNINGS), list[str]()
    handlers, log.handlers = log.handlers, [handler]
    try:
        yield warnings
    finally:
        log.handlers = handlers
    warnings += [record.getMessage() for record in handler.buffer]
