"""What BORIS and ELAN have in common: events on one clock, and the videos that play along it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from ncd.errors import NcdError

POINT_SECONDS = 1.0
# Cutting an event at a file's edge can leave less than a frame.
_SLIVER_SECONDS = 0.1


class Event(NamedTuple):
    """A point event ends as it starts."""

    start: float
    end: float
    label: str
    subject: str  # or tier


class Playing(NamedTuple):
    """A video, and when it starts on the observation's clock."""

    paths: tuple[str, ...]  # as written, perhaps on another machine; the likeliest first
    start: float = 0.0
    seconds: float = math.inf
    player: str = ""

    def span_of(self, event: Event) -> tuple[float, float] | None:
        """The part of the event that this video shows, on its own clock."""
        margin = POINT_SECONDS / 2 if event.start == event.end else 0
        start, end = round(event.start - margin - self.start, 3), round(event.end + margin - self.start, 3)
        shown = max(start, 0), min(end, self.seconds)
        return shown if shown[1] - shown[0] >= min(_SLIVER_SECONDS, end - start) and end > start else None


class Detail(IntEnum):
    """Of several records of one observation, those that say most are read."""

    EXPORT_WITHOUT_OFFSET = 0
    EXPORT = 1
    PROJECT = 2


@dataclass
class Observation:
    """An observation of BORIS, or a whole ELAN file."""

    name: str = ""  # none in ELAN
    media: list[Playing] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    # Why it cannot be read, by subject, or under "" for all. That matters only if it is to be read.
    problems: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    detail: Detail = Detail.PROJECT


@dataclass(frozen=True)
class AnnotationFile:
    kind: str  # as in "read as an ELAN file"
    subject_word: str
    observations: list[Observation]
    remarks: list[str] = field(default_factory=list)  # on what is not read, a sentence each
    how_to_adopt: str = ""  # only if `ncd predict` wrote it


def one_after_another(paths: Sequence[str], lengths: Sequence[float], start: float, player: str) -> Iterator[Playing]:
    """The files of one player. A length that is not known is infinite."""
    for path, seconds in zip(paths, lengths, strict=True):
        yield Playing((path,), start, seconds, player)
        start += seconds


def finite(number: object) -> float:
    if isinstance(number, bool) or not isinstance(number, int | float | str) or not math.isfinite(float(number)):
        raise NcdError(f"{number!r} is not a time in seconds")
    return float(number)
