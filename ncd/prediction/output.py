"""Predictions as text that is safe to show in a terminal."""

import json
from collections.abc import Sequence
from pathlib import Path

from ncd.core.tables import aligned, csv_text
from ncd.errors import printable
from ncd.prediction.options import OutputFormat
from ncd.prediction.segments import TimedVerdict

COLUMNS = ("video", "start_seconds", "end_seconds", "label", "confidence", "best_class")
TABLE_HEADINGS = ("video", "start", "end", "label", "confidence", "best class")
TABLE_ALIGNMENTS = "<>><><"

Row = tuple[Path, TimedVerdict]


def formatted(rows: Sequence[Row], output_format: OutputFormat) -> str:
    return {OutputFormat.TABLE: _table, OutputFormat.CSV: _csv, OutputFormat.JSON: _json}[output_format](rows)


def _values(video: Path, segment: TimedVerdict) -> tuple[str | float | None, ...]:
    times = round(segment.start_seconds, 3), round(segment.end_seconds, 3)
    return str(video), *times, segment.label, round(segment.confidence, 4), segment.best_class


def _json(rows: Sequence[Row]) -> str:
    return json.dumps([dict(zip(COLUMNS, _values(*row), strict=True)) for row in rows], indent=1) + "\n"


def _csv(rows: Sequence[Row]) -> str:
    cells = ([printable(value) if isinstance(value, str) else value for value in _values(*row)] for row in rows)
    return csv_text(COLUMNS, cells).replace("\r\n", "\n")


def _table(rows: Sequence[Row]) -> str:
    lines: list[Sequence[object]] = [TABLE_HEADINGS] if rows else []
    for video, segment in rows:
        times = _clock(segment.start_seconds), _clock(segment.end_seconds)
        lines.append([video, *times, segment.label, f"{segment.confidence:.2f}", segment.best_class or ""])
    return "".join(f"{line}\n" for line in aligned(lines, TABLE_ALIGNMENTS))


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    hours_and_minutes = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{hours_and_minutes}:{tenths / 10:04.1f}"
