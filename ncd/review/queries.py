"""What the live page reads: the state of the project, and lists of clips."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from ncd.errors import printable
from ncd.review.board import ORIGINS, PAGE_CLIPS, Board, Json, paged
from ncd.review.footage import Footage
from ncd.review.recordings import Timelines
from ncd.review.search import PhraseSearch
from ncd.review.session import Session

MAX_SKIPPED, MAX_FOUND = 200, 1200


class ClipQuery(BaseModel):
    source: Literal["set", "all", "you", "left-out", "held-out", "like", "phrase", "changed", "changed-time", "keys"]
    q: str = ""  # a set's title, a phrase, a part of a file's name, or keys with commas between
    order: Literal["typical", "doubtful"] = "typical"
    only: Literal["", "inferred", "labelled"] = ""
    page: int = Field(default=0, ge=0)


def project_state(board: Board | None, footage: Footage) -> Json:
    """The part that the report has too."""
    return {
        "sets": board.sets if board else [],
        "counts": board.counts() if board else None,
        "recordings": len(footage.recordings),
        "isBenchmark": footage.is_benchmark,
        "skipped": [
            {name: printable(each[name]) for name in ("path", "reason")} for each in footage.skipped[:MAX_SKIPPED]
        ],
        "skippedCount": len(footage.skipped),
    }


@dataclass(frozen=True)
class Review:
    session: Session
    timelines: Timelines
    phrases: PhraseSearch
    is_outdated: Callable[[], bool]  # the pipeline has since found other clips or clusters

    @property
    def board(self) -> Board:
        return self.session.current().board

    def state(self) -> Json:
        session = self.session
        with session.lock:
            reading, change = session.current(), session.change
            undo = session.history[-1] if session.history else None
            state = project_state(reading.maybe_board, session.footage)
            return state | {
                "revision": session.revision,
                "file": session.saved.path.name,
                "problem": session.problem,
                "isOutdated": self.is_outdated(),
                "warnings": [
                    warning.replace(str(session.saved.path), session.saved.path.name) for warning in reading.warnings
                ],
                "classes": reading.classes,
                "recordingClasses": reading.recording_classes,
                "digits": {
                    "clips": reading.by_age(each["title"] for each in state["sets"] if each["kind"] == "class"),
                    "time": reading.by_age(reading.recording_classes),
                },
                "change": change
                and {"text": change.text, "others": len(change.others), "touchesTime": change.touches_time},
                "undo": undo and {"text": undo.text, "isByHand": undo.is_by_hand},
                "timelines": self.timelines.status(reading),
            }

    def clips(self, query: ClipQuery) -> Json:
        footage, keys = self.session.footage, query.q.split(",")
        if query.source == "changed-time":
            return self.timelines.changed(query.page)
        if query.source == "like" and keys[0][:20] in footage.recording_paths:
            return self.timelines.like(keys[0], query.page)
        if query.source == "held-out":
            held = {"title": "", "origin": "held-out", "note": ""}
            return paged(
                len(footage.held_out),
                query.page,
                PAGE_CLIPS,
                lambda part: ({"key": key, "caption": footage.caption(key)} | held for key in footage.held_out[part]),
            )
        with self.session.lock:
            board, change = self.board, self.session.change
        if query.source == "changed":
            rows, were = (change.others, change.were) if change else (np.zeros(0, int),) * 2
            notes = np.array([f"was {title}" for title in were], object)
            return paged(len(rows), query.page, PAGE_CLIPS, lambda part: map(board.clip, rows[part], notes[part]))
        rows = self._rows(query, board)
        if query.only:
            rows = rows[(board.origins[rows] == 0) == (query.only == "inferred")]
        return board.page(rows[:MAX_FOUND] if query.source in ("like", "phrase") else rows, query.page)

    def _rows(self, query: ClipQuery, board: Board) -> np.ndarray:
        match query.source:
            case "set":
                return board.members(query.q)[:: -1 if query.order == "doubtful" else 1]
            case "phrase":
                return self.phrases.ranked(query.q)
            case "like":
                return board.like([board.row(key) for key in query.q.split(",")])
            case "keys":
                return np.array([board.row(key) for key in query.q.split(",")])
            case "all":
                captions, wanted = board.footage.captions, query.q.casefold()
                rows = board.findings.rows
                return np.array([rows[key] for key in captions if key in rows and wanted in captions[key]], int)
        return np.flatnonzero(board.origins == ORIGINS.index(query.source))
