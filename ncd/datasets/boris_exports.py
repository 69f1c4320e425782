"""Reading BORIS's exports of aggregated and of tabular events, as versions 7 to 9 write them."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ncd.datasets.boris import MODIFIERS_IGNORED, NO_SUBJECT, POINT, START, STOP, Mark, add_marks, add_unpaired
from ncd.datasets.names import name_some, words
from ncd.datasets.observations import AnnotationFile, Detail, Event, Observation, Playing, one_after_another
from ncd.datasets.spreadsheet import Row, at_line, read_all_rows, read_name
from ncd.errors import NcdError

_MEDIA_COLUMNS = ("source", "media file", "media file path")
_PLAYER = re.compile(r"\|?\s*player #(\d+):", re.IGNORECASE)
_TIME = re.compile(r"(-?)(?:(?:(\d{1,3}):)?(\d{1,4}):)?(\d{1,10}(?:[.,]\d*)?(?:[eE][-+]?0?\d)?)")
_USE_THE_PROJECT = "put the .boris project beside it"


def read_boris_export(path: Path) -> AnnotationFile | None:
    """None for a table of another kind."""
    observations, kinds, has_modifiers = [], set(), False
    for sheet in read_all_rows(path, _is_header):
        for above, rows in _tables(path, sheet):
            by_name = defaultdict(list)
            for row in rows:
                by_name[row.cells.get("observation id") or _stated(above, "observation id")].append(row)
            observations += [_observation(path, name, own, above) for name, own in by_name.items()]
            kinds.add("aggregated" if any("start" in row.cells for row in rows) else "tabular")
            has_modifiers |= any(map(_modifiers, rows))
    if not kinds:
        return None
    kind = f"a BORIS export of {' and '.join(sorted(kinds))} events"
    return AnnotationFile(kind, "subject", observations, [MODIFIERS_IGNORED] if has_modifiers else [])


def _column(heading: str) -> str:
    """`Start (s)` is `start`, also once R has made `Start..s.` of it."""
    return " ".join(words(heading)).removesuffix(" s").replace("behaviour", "behavior")


def _is_header(cells: Sequence[str]) -> bool:
    if not any(cell.strip().casefold() in ("behavior", "behaviour") for cell in cells):
        return False
    columns = set(map(_column, cells))
    aggregated = {"observation id", "start", "stop"} <= columns
    tabular = "time" in columns and not columns.isdisjoint(("status", "behavior type"))
    return (aggregated or tabular) and not columns.isdisjoint(_MEDIA_COLUMNS)


def _tables(path: Path, sheet: list[tuple[int, list[str]]]) -> list[tuple[list[list[str]], list[Row]]]:
    """Each table, after the rows in which version 7 describes its observation. Exports may be joined end to end."""
    tables: list[tuple[list[list[str]], list[Row]]] = []
    above, header = list[list[str]](), list[str]()
    for line, cells in sheet:
        if _is_header(cells):
            header = [_column(cell) for cell in cells]
            tables.append((above, []))
        elif cells and cells[0].casefold() == "observation id":
            above, header = [cells], []
        elif not header:
            above.append(cells)
        elif any(cells[len(header) :]):
            raise NcdError(f"{path}, line {line}: a value stands under no column name; export the events again")
        elif any(cells):
            pairs = list(zip(header, cells + [""] * len(header), strict=False))
            # Independent variables, which may have any name, stand between the media's columns and the event's.
            first = {name: cell for name, cell in pairs[::-1] if name in _MEDIA_COLUMNS}
            tables[-1][1].append(Row(line, dict(pairs) | first))
    return tables


def _stated(above: list[list[str]], name: str) -> str:
    return next((cells[1] for cells in above if len(cells) > 1 and _column(cells[0]) == name), "")


def _modifiers(row: Row) -> str:
    return "|".join(cell for name, cell in row.cells.items() if re.fullmatch(r"modifier( \d+)?s?", name)).strip("|")


def _observation(path: Path, name: str, rows: list[Row], above: list[list[str]]) -> Observation:
    offset = rows[0].cells.get("time offset") or _stated(above, "time offset")
    observation = Observation(name, detail=Detail.EXPORT if offset else Detail.EXPORT_WITHOUT_OFFSET)
    with at_line(path, rows[0].line):
        _add_media(observation, rows, above, _seconds(offset or "0"))
    marks = []
    for row in rows if observation.media else ():
        with at_line(path, row.line):
            if "start" in row.cells and "stop" in row.cells:
                _add_aggregated(observation, row)
            else:
                marks.append(
                    _mark(row, "time", (row.cells.get("behavior type") or row.cells.get("status", "")).upper())
                )
    add_marks(observation, marks)
    return observation


def _mark(row: Row, column: str, status: str) -> Mark:
    if status not in (START, STOP, POINT):
        raise NcdError(f"an event is a START, a STOP or a POINT, not {status!r}")
    if not row.cells["behavior"]:
        raise NcdError("the behavior is empty; fill it in or remove the row")
    subject = read_name(row.cells.get("subject", "")) or NO_SUBJECT
    return Mark(_seconds(row.cells[column]), subject, read_name(row.cells["behavior"]), _modifiers(row), status)


def _add_aggregated(observation: Observation, row: Row) -> None:
    mark = _mark(row, "start", POINT if row.cells.get("behavior type", "").upper() == POINT else START)
    if mark.status == START and row.cells["stop"].upper() in ("", "NA", "UNPAIRED"):
        add_unpaired(observation, mark)
    else:
        end = mark.seconds if mark.status == POINT else _seconds(row.cells["stop"])
        observation.events.append(Event(mark.seconds, end, mark.behavior, mark.subject))


def _add_media(observation: Observation, rows: list[Row], above: list[list[str]], offset: float) -> None:
    """Only the first player's videos, since no export says how much later the others start."""
    cells = rows[0].cells
    if re.search("live|picture|image", cells.get("observation type", ""), re.IGNORECASE):
        return
    column = next(name for name in _MEDIA_COLUMNS[:: 1 if "observation type" in cells else -1] if name in cells)
    players = defaultdict(list)
    for row in above:
        if len(row) > 1 and (player := _PLAYER.fullmatch(f"{row[0]}:")):
            players[player[1]].append(row[1])
    for written in () if players else dict.fromkeys(row.cells[column] for row in rows):
        parts = _PLAYER.split(written if _PLAYER.match(written) else f"player #1:{written}")
        for number, files in zip(parts[1::2], parts[2::2], strict=True):
            players[number].append(files)
    lengths = cells.get("media duration", "").partition("|")[0].split(";")
    paths = [files.strip() for files in players.pop("1", []) if files.strip().upper() not in ("", "NA", "LIVE")]
    # A semicolon parts the files, unless there is one length and so one file.
    if len(lengths) > 1 or not lengths[0]:
        paths = [path.strip() for files in paths for path in files.split(";") if path.strip()]
    if len(lengths) == len(paths) and all(map(_TIME.fullmatch, lengths)):
        observation.media += one_after_another(paths, [_seconds(each) or math.inf for each in lengths], offset, "1")
    else:
        observation.media += [Playing((path,), offset) for path in paths]
        if len(paths) > 1:
            observation.problems[""] = (
                f"it plays {name_some(paths)} one after another, and this export lacks their lengths; "
                f"{_USE_THE_PROJECT}, or export it from BORIS 8 or later"
            )
    if others := {files.strip() for each in players.values() for files in each} - {""}:
        observation.warnings.append(
            f"an export lacks the offsets of further players, so {name_some(others)} got no labels; {_USE_THE_PROJECT}"
        )


def _seconds(written: str) -> float:
    """BORIS writes three decimals, so `3,300` is 3.3 s after a spreadsheet has saved it in another language."""
    if not (time := _TIME.fullmatch(written)):
        raise NcdError(f"a time must be seconds such as 75.500, not {written!r}")
    sign, hours, minutes, seconds = time.groups("0")
    return (-1 if sign else 1) * (3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", ".")))
