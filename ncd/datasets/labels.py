"""Which clips, or which time of a recording, the rows of the labels file name. A row means a video and a span."""

import logging
import math
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from ncd.core.hashes import content_hashes
from ncd.datasets.clips import Annotation
from ncd.datasets.labelled_time import FOREVER, LabelledSpan, flattened, refuse_rivals
from ncd.datasets.labels_file import LabelRow, LabelsFile
from ncd.datasets.names import IGNORED, ClassNames, means_no_class
from ncd.datasets.recordings import Annotated
from ncd.datasets.retagged import Change, same_pictures
from ncd.datasets.scan import clip_key, span_of
from ncd.datasets.settings import SplitParams
from ncd.datasets.spans import Span
from ncd.datasets.split import assign_roles
from ncd.datasets.spreadsheet import at_line, find_file
from ncd.datasets.windows import durations
from ncd.errors import NcdError

logger = logging.getLogger(__name__)

_WARNINGS_SHOWN = 10
# A row that says more exactly what it means makes an exception to one that says less.
_BY_KEY, _BY_SPAN, _BY_FILE = range(3)
# Stands in a key for the hash of a file that is not there.
_NO_RECORDING = "0" * 20


class Answers(NamedTuple):
    labels: dict[str, str]  # by key
    rows: list[dict[str, str]]  # the file in today's keys, so that the report can save it again and lose nothing


@dataclass
class _Target:
    """What a row points at."""

    rank: int
    recording: str = ""
    shares: dict[str, float] = field(default_factory=dict)  # of each clip's time, by key
    remark: str = ""


def apply_labels(file: LabelsFile, root: Path, clips: list[Annotation], split: SplitParams, store: Path) -> Answers:
    """The name of each clip that a row applies to. Other rows get a warning, and contradictory ones an error."""
    no_class = f"is no class, so this row names nothing; write a name, or {IGNORED}"
    warnings = {row: f"{row.label!r} {no_class}" for row in file.rows if means_no_class(row.label)}
    rows = [row for row in file.rows if row.label and row not in warnings]
    if not rows:
        _warn(file, warnings)
        return Answers({}, [])
    roles = assign_roles(clips, split)
    # In a benchmark the report shows hidden classes and the mixed pool as unlabelled, so they may be named too.
    pooled = {clip.key for clip in roles.mixed_pool(split.mixed_pool_share)}
    labelled = {clip.key: clip.label for clip in roles.labelled if clip.label and clip.key not in pooled}
    unlabelled = {clip.key for clip in roles.training} - labelled.keys()
    classes, names = ClassNames(labelled.values()), {}
    for row in rows:
        with at_line(file.path, row.line):
            names[row] = classes.meaning(row.label)
    targets = _targets(rows, root, clips, store)
    covered = _covered(targets, names)

    chosen: dict[str, LabelRow] = {}
    for row in sorted(rows, key=lambda row: targets[row].rank):
        for key in unlabelled.intersection(covered[row]):
            first = chosen.setdefault(key, row)
            if names[first] != names[row] and targets[first].rank == targets[row].rank:
                raise NcdError(
                    f"{file.place(row)}: {row.path or row.key!r} is called {row.label!r} here and "
                    f"{first.label!r} on line {first.line}; keep one of the two"
                )
    labels = {key: names[chosen[key]] for key in sorted(chosen)}

    paths = {clip.key: clip.path for clip in clips}
    plain: dict[tuple[str, str, str], None] = {}
    for row, target in targets.items():
        if reason := _why_unused(names[row], target, covered[row], labelled, labels):
            warnings[row] = f"{row.path or row.key!r} {reason}, so this row is not used"
        elif target.remark or names[row] != row.label:
            warnings[row] = target.remark or f"{row.label!r} is taken as {names[row]!r}"
        # The report saves a row for each named clip. A row of another shape would contradict a new name for them.
        if named := [key for key in covered[row] if key in labels and target.rank != _BY_FILE]:
            plain |= {(paths[key], labels[key], key): None for key in named}
        else:
            key = row.key or (clip_key(target.recording or _NO_RECORDING, *row.span) if any(row.span) else "")
            found = paths[covered[row][0]] if covered[row] and not key else row.path
            plain[found, row.label, key] = None
    _warn(file, warnings)
    return Answers(labels, [dict(zip(("path", "label", "key"), row, strict=True)) for row in plain])


def label_recordings(
    file: LabelsFile, root: Path, recordings: list[Annotated], store: Path
) -> tuple[list[Annotated], list[dict[str, str]], LabelsFile]:
    """The recordings with the spans that the file gives them, those rows in today's keys, and the file without them.

    Where a row disagrees with the dataset, it is a correction, and holds.
    """
    by_key = {recording.key: recording for recording in recordings}
    named = [row for row in file.rows if row.label and not means_no_class(row.label)]
    found = _recordings(named, root, set(by_key), store) if recordings else {}
    ours = {row: by_key[key] for row in named if (key := found.get(row, ("",))[0]) in by_key}
    classes = ClassNames(span.label for recording in recordings for span in recording.spans)
    ends = durations({each.key: root.resolve() / each.path for each in ours.values()}, store)
    spans, rows, warnings = defaultdict(list), [], {}
    for row, recording in ours.items():
        with at_line(file.path, row.line):
            name = classes.meaning(row.label)
        if recording.is_held_out:
            warnings[row] = f"{recording.path!r} is held out of training, so this row is not used"
        elif 0 < ends[recording.key].seconds <= (row.span.start or 0):
            warnings[row] = f"{recording.path!r} ends before {row.span.start:g} s, so this row is not used"
        else:
            spans[recording.key].append(LabelledSpan(row.span.start or 0, row.span.end or FOREVER, name))
            if remark := found[row][1] or (name != row.label and f"{row.label!r} is taken as {name!r}"):
                warnings[row] = remark
        rows.append({"path": recording.path, "label": name, "key": clip_key(recording.key, *row.span)})
    for key, own in spans.items():
        refuse_rivals(own, f"{file.path}: {by_key[key].path!r}")
    _warn(file, warnings)
    labelled = [replace(each, spans=flattened(each.spans, spans[each.key])) for each in recordings]
    return labelled, rows, replace(file, rows=[row for row in file.rows if row not in ours])


def _targets(rows: list[LabelRow], root: Path, clips: list[Annotation], store: Path) -> dict[LabelRow, _Target]:
    present = {clip.key for clip in clips}
    by_recording = defaultdict(list)
    for clip in clips:
        by_recording[clip.recording].append(clip)
    targets = {row: _Target(_BY_SPAN if row.key or any(row.span) else _BY_FILE) for row in rows}
    for row, (recording, remark) in _recordings(rows, root, set(by_recording), store).items():
        targets[row].recording, targets[row].remark = recording, remark

    # Only a file's own length tells where its last clip ends.
    needed = {targets[row].recording for row in rows if any(row.span) and row.key not in present} & by_recording.keys()
    lengths = durations({name: root.resolve() / by_recording[name][0].path for name in needed}, store)
    spans = {clip.key: span_of(clip.key) for name in needed for clip in by_recording[name]}
    for row, target in targets.items():
        keys = [row.key] if row.key in present else [clip.key for clip in by_recording.get(target.recording, ())]
        if row.key in present or not any(row.span):
            target.shares = dict.fromkeys(keys, 1.0)
            target.rank = _BY_KEY if row.key in present else target.rank
        else:
            shares = ((key, _share(spans[key], row.span, lengths[target.recording].seconds)) for key in keys)
            target.shares = {key: share for key, share in shares if share > 0}
    return targets


def _recordings(rows: list[LabelRow], root: Path, known: set[str], store: Path) -> dict[LabelRow, tuple[str, str]]:
    """The content hash that each row means, and a remark. A path is matched by content, so any copy or link will do."""
    found = {row: (name, "") for row in rows if (name := row.key.partition("_")[0]) in known}
    files, folder = {}, root.resolve()
    for row in rows:
        if row not in found:
            with suppress(NcdError):
                files[row] = find_file(row.path, str(folder))
    hashes = content_hashes(root, set(files.values()), store)
    changes = {
        row: Change(row.key, folder / path, hashes[path])
        for row, path in files.items()
        if row.key and hashes[path] in known and not row.key.startswith(_NO_RECORDING)
    }
    verdicts = same_pictures(set(changes.values()), store) if changes else {}
    for row, path in files.items():
        is_same = verdicts.get(changes[row]) if row in changes else True
        if is_same is None:
            found[row] = hashes[path], f"{row.path!r} has changed since it was named, and is taken for the same video"
        else:
            found[row] = (hashes[path], "") if is_same else ("", "is another video than the one that was named")
    return found


def _share(clip: Span, row: Span, file_seconds: float) -> float:
    start, end = clip.start or 0, clip.end or file_seconds
    return (min(end, row.end or math.inf) - max(start, row.start or 0)) / (end - start) if end > start else 0


def _covered(targets: Mapping[LabelRow, _Target], names: Mapping[LabelRow, str]) -> dict[LabelRow, list[str]]:
    """The clips that each row names: those of which its name covers more than half."""
    by_span: dict[tuple[str, str, int], dict[Span, float]] = defaultdict(dict)
    for row, target in targets.items():
        for key, share in target.shares.items():
            by_span[key, names[row], target.rank][row.span] = share
    return {
        row: [key for key in target.shares if round(sum(by_span[key, names[row], target.rank].values()), 6) > 0.5]
        for row, target in targets.items()
    }


def _why_unused(
    name: str, target: _Target, keys: list[str], labelled: Mapping[str, str], answers: Mapping[str, str]
) -> str:
    """Empty if the row applies, or only repeats what is known."""
    if target.remark and not target.recording:
        return target.remark
    if not keys:
        return "has no clip that lies mostly in that span" if target.shares else "is not among the dataset's clips"
    if any(name in (answers.get(key), labelled.get(key)) for key in keys):
        return ""
    if answered := [answers[key] for key in keys if key in answers]:
        return f"is called {answered[0]!r} by a row with its key or span"
    if classes := [labelled[key] for key in keys if key in labelled]:
        return f"has the label {classes[0]!r} in the dataset"
    return "is held out of training"


def _warn(file: LabelsFile, warnings: Mapping[LabelRow, str]) -> None:
    for row in sorted(warnings, key=lambda row: row.line)[:_WARNINGS_SHOWN]:
        logger.warning("%s: %s", file.place(row), warnings[row])
    if len(warnings) > _WARNINGS_SHOWN:
        logger.warning("%s: %d more rows have such warnings", file.path, len(warnings) - _WARNINGS_SHOWN)
