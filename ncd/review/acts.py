"""What each control of the page asks for, and the rows of the labels file that say just that."""

import re
from dataclasses import dataclass, field, replace
from typing import Literal

from pydantic import BaseModel, Field

from ncd.datasets.answers import placeholder_number
from ncd.datasets.labelled_time import FOREVER, LabelledSpan, flattened
from ncd.datasets.labels_file import CLASS, UNSTATED, LabelRow
from ncd.datasets.names import IDLE, IGNORED, ClassNames, folded, means_no_class
from ncd.datasets.scan import clip_key, span_of
from ncd.datasets.spans import Span
from ncd.datasets.spreadsheet import read_name
from ncd.errors import UNSAFE, NcdError
from ncd.review.board import LEFT_OUT_TITLE
from ncd.review.clip_edits import ClipEdit
from ncd.review.reading import Reading

MAX_NAME_CHARACTERS = 100
CLUSTER_TITLE = re.compile(r"\(cluster|cluster [0-9]+$", re.IGNORECASE)
# These mean the clips that a set held when the page last looked.
ON_SETS = ("name", "set-aside", "unname", "split", "merge", "rename")


class Act(BaseModel):
    kind: Literal["label", "leave-out", "remove", "name", "set-aside", "unname", "split", "merge", "rename"]
    keys: list[str] = Field(default_factory=list)  # clips, or one span of a recording
    title: str = ""  # of a set
    name: str = ""  # as typed, or the title of the set to merge into
    revision: int = 0


@dataclass(frozen=True)
class Plan:
    text: str  # what was done, in a sentence
    rows: list[LabelRow]  # see `edited`
    subjects: list[int] = field(default_factory=list)  # the clips that it is meant to change


def plan(act: Act, reading: Reading) -> Plan:
    if act.kind in ON_SETS:
        return _on_set(act, reading)
    if not act.keys:
        raise NcdError("choose a clip first")
    name = checked_name(act.name, reading) if act.kind == "label" else IGNORED if act.kind == "leave-out" else ""
    if act.keys[0][:20] in reading.footage.recording_paths and len(act.keys) == 1:
        subject, rows, subjects = reading.footage.caption(act.keys[0]), _span_rows(act.keys[0], name, reading), []
    else:
        edit, subjects = ClipEdit(reading), [reading.board.row(key) for key in dict.fromkeys(act.keys)]
        edit.label(subjects, name)
        subject, rows = _clips(len(subjects)), edit.rows
    if not rows:
        raise NcdError("there is no label of yours to remove; to change its class, label it or leave it out")
    texts = {"label": f"Labelled {subject} “{name}”", "leave-out": f"Left out {subject}"}
    return Plan(texts.get(act.kind, f"Removed your label from {subject}"), rows, subjects)


def checked_name(typed: str, reading: Reading) -> str:
    """The class that is meant. Raises if the pipeline would refuse the name, or take it for something else."""
    name = read_name(typed.replace("\ufeff", "").strip())
    if not name or len(name) > MAX_NAME_CHARACTERS or UNSAFE.search(name):
        raise NcdError(f"a name has 1 to {MAX_NAME_CHARACTERS} characters, and no control character")
    if means_no_class(name):
        raise NcdError(f"“{name}” is what ncd calls a clip with no class; choose another name")
    if folded(name) in map(folded, (IGNORED, LEFT_OUT_TITLE)) or CLUSTER_TITLE.match(name):
        raise NcdError(f"“{name}” is reserved; choose another name")
    return ClassNames(reading.classes).meaning(name)


def _on_set(act: Act, reading: Reading) -> Plan:
    titles = {each["title"] for each in reading.maybe_board.sets} if reading.maybe_board else set()
    for title in (act.title, act.name) if act.kind == "merge" else (act.title,):
        if title not in titles and title not in reading.classes:
            raise NcdError(f"there is no class or cluster {_shown(title)}")
    if act.kind == "rename" or (act.kind == "merge" and {act.title, act.name} <= set(reading.classes)):
        return _rename(act, reading)
    # A class takes in a cluster, whichever was chosen first.
    title, other = (
        (act.name, act.title) if act.kind == "merge" and act.title in reading.classes else (act.title, act.name)
    )
    edit, members = ClipEdit(reading), reading.board.members(title).tolist()
    subject = f"{_shown(title)} ({_clips(len(members))})"
    if act.kind == "split":
        chosen = [reading.board.row(key) for key in act.keys]
        return Plan(f"Split {_shown(edit.split(title, chosen))} off {subject}", edit.rows, chosen)
    if act.kind == "unname":
        edit.unname(title)
        text = f"Brought back {_clips(len(members))}" if title == IGNORED else f"Took the name off {subject}"
        return Plan(text, edit.rows, members)
    if title in reading.classes:
        raise NcdError(f"{_shown(title)} is a class; rename it, or merge it into another")
    if act.kind == "merge":
        if title == other:
            raise NcdError("choose another cluster or class to merge with")
        edit.name(title, other)
        if placeholder_number(other) is not None:
            edit.name(other, other)
        return Plan(f"Merged {subject} into {_shown(other)}", edit.rows, members)
    edit.name(title, name := IGNORED if act.kind == "set-aside" else checked_name(act.name, reading))
    return Plan(f"Set {subject} aside" if name == IGNORED else f"Named {subject} “{name}”", edit.rows, members)


def _rename(act: Act, reading: Reading) -> Plan:
    """In clips and recordings alike. To merge two classes is to give one the other's name."""
    old, new = act.title, act.name
    if old not in reading.classes:
        raise NcdError(f"{_shown(old)} is no class, so name it instead")
    if old == IDLE and reading.footage.recordings:
        raise NcdError(f"“{IDLE}” is the empty scene, which the model finds without labels, so it keeps its name")
    if act.kind == "rename":
        if (meant := checked_name(new, reading)) != old and meant in reading.classes:
            raise NcdError(f"“{meant}” is a class already; merge the two if they are one")
        new = read_name(new.strip()) if meant == old else meant
    if new == old:
        raise NcdError("that is its name already")
    rows = [
        replace(row, label="" if row.scope == CLASS and row.path == new else new)
        for row in reading.file.rows
        if row.label == old or (folded(row.label) == folded(old) and row.label not in reading.classes)
    ]
    footage = reading.footage
    in_dataset = {*footage.clips.labelled.values(), *(span.label for each in footage.recordings for span in each.spans)}
    if old in in_dataset - reading.file.renames().keys():
        rows.append(LabelRow(0, old, new, "", Span(), CLASS))
    subjects = reading.board.members(old).tolist() if reading.maybe_board else []
    return Plan(
        f"Renamed “{old}” to “{new}”" if act.kind == "rename" else f"Merged “{old}” into “{new}”", rows, subjects
    )


def _span_rows(key: str, name: str, reading: Reading) -> list[LabelRow]:
    """The span is cut out of the user's earlier ones, so that it holds whatever it overlaps."""
    path, recording, span = reading.footage.path(key), key[:20], span_of(key)
    start, end = span.start or 0, span.end or FOREVER
    if end <= start:
        raise NcdError("a span must end after it starts")
    if any(each.key == recording and each.is_held_out for each in reading.footage.recordings):
        raise NcdError("this recording is held out of training, so it takes no label")
    own = {row: said for row, (where, said) in reading.time.said.items() if where == recording}
    crossed = {row: said for row, said in own.items() if said.start_seconds < end and start < said.end_seconds}
    if [said[:2] for said in crossed.values()] == [(start, end)]:
        return [replace(row, label=name) for row in crossed]
    first = min((said.start_seconds for said in crossed.values()), default=start)
    last = max((said.end_seconds for said in crossed.values()), default=end)
    pieces = [LabelledSpan(start, end, name)] * bool(name) + [
        LabelledSpan(max(begin, low), min(stop, high), label)
        for begin, stop, label in flattened(own.values())
        for low, high in ((first, start), (end, last))
    ]
    return [replace(row, label="") for row in crossed] + [
        LabelRow(0, path, label, clip_key(recording, begin, None if stop == FOREVER else stop), Span(), UNSTATED)
        for begin, stop, label in sorted(pieces)
        if begin < stop
    ]


def _clips(count: int) -> str:
    return f"{count:,} clip{'s' * (count != 1)}"


def _shown(title: str) -> str:
    return f"“{title}”" if (number := placeholder_number(title)) is None else f"Cluster {number}"
