"""Which clips, or which time of a recording, the rows of the labels file name. A row means a video and a span."""

import logging
import math
from collections import defaultdict
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ncd.core.hashes import content_hashes
from ncd.datasets.answers import Answers
from ncd.datasets.clips import Annotation
from ncd.datasets.labelled_time import FOREVER, LabelledSpan, flattened, refuse_rivals
from ncd.datasets.labels_file import CLASS, CLIP, CLUSTER, UNSTATED, LabelRow, LabelsFile
from ncd.datasets.names import IGNORED, ClassNames, means_no_class
from ncd.datasets.recordings import Annotated
from ncd.datasets.retagged import Change, same_pictures
from ncd.datasets.scan import span_of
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
# In the keys that earlier reports saved, it stands for the hash of a file that was not there.
_NO_RECORDING = "0" * 20


@dataclass(frozen=True)
class Nameable:
    """A dataset's clips as the open-world loop sees them, by key. It holds no hidden label."""

    paths: dict[str, str]  # of all the clips
    labelled: dict[str, str]
    unlabelled: set[str]

    @classmethod
    def of(cls, clips: list[Annotation], split: SplitParams) -> "Nameable":
        roles = assign_roles(clips, split)
        # In a benchmark the hidden classes and the mixed pool are shown as unlabelled, so they may be named too.
        pooled = {clip.key for clip in roles.mixed_pool(split.mixed_pool_share)}
        labelled = {clip.key: clip.label for clip in roles.labelled if clip.label and clip.key not in pooled}
        return cls({c.key: c.path for c in clips}, labelled, {clip.key for clip in roles.training} - labelled.keys())

    @cached_property
    def by_recording(self) -> dict[str, list[str]]:
        keys = defaultdict(list)
        for key in self.paths:
            keys[key.partition("_")[0]].append(key)
        return dict(keys)


class NamedClips(NamedTuple):
    answers: Answers[str]
    keys: dict[LabelRow, list[str]]  # the clips that each row covers


class NamedTime(NamedTuple):
    recordings: list[Annotated]  # with the spans that the file gives them
    said: dict[LabelRow, tuple[str, LabelledSpan]]  # each row's recording, and its span there
    rest: LabelsFile  # without the rows of recordings


@dataclass
class _Target:
    """What a row points at."""

    rank: int
    recording: str = ""
    shares: dict[str, float] = field(default_factory=dict)  # of each clip's time, by key
    remark: str = ""


def apply_labels(file: LabelsFile, root: Path, clips: Nameable, store: Path) -> NamedClips:
    """The name of each clip that a row applies to. Other rows get a warning, and contradictory ones an error."""
    no_class = f"is no class, so this row names nothing; write a name, or {IGNORED}"
    warnings = {row: f"{row.label!r} {no_class}" for row in file.rows if means_no_class(row.label)}
    rows = [row for row in file.rows if row.label and row.scope != CLASS and row not in warnings]
    known = sorted(set(clips.labelled.values()))
    renames = {old: new for old, new in file.renames().items() if old in known}
    classes, names = ClassNames(renames.get(name, name) for name in known), {}
    for row in rows:
        with at_line(file.path, row.line):
            names[row] = classes.meaning(row.label)
    targets = _targets(rows, root, clips, store)
    covered = _covered(targets, names)

    chosen: dict[str, dict[str, LabelRow]] = {scope: {} for scope in (UNSTATED, CLIP, CLUSTER)}
    for row in sorted(rows, key=lambda row: targets[row].rank):
        # Only a row that says that it means the clip corrects the dataset.
        for key in (k for k in covered[row] if k in clips.unlabelled or (row.scope == CLIP and k in clips.labelled)):
            first = chosen[row.scope].setdefault(key, row)
            if names[first] != names[row] and targets[first].rank == targets[row].rank:
                raise NcdError(
                    f"{file.place(row)}: {row.path or row.key!r} is called {row.label!r} here and "
                    f"{first.label!r} on line {first.line}; keep one of the two"
                )
    named = {scope: {key: names[own[key]] for key in sorted(own)} for scope, own in chosen.items()}
    for row, target in targets.items():
        if reason := _why_unused(names[row], target, covered[row], clips.labelled, named[row.scope]):
            warnings[row] = f"{row.path or row.key!r} {reason}, so this row is not used"
        elif target.remark or names[row] != row.label:
            warnings[row] = target.remark or f"{row.label!r} is taken as {names[row]!r}"
    _warn(file, warnings)
    return NamedClips(Answers(named[UNSTATED], named[CLIP], named[CLUSTER], renames), covered)


def label_recordings(file: LabelsFile, root: Path, recordings: list[Annotated], store: Path) -> NamedTime:
    """Where a row disagrees with the dataset, it is a correction, and holds."""
    renames = file.renames()
    recordings = [
        replace(each, spans=[span._replace(label=renames.get(span.label, span.label)) for span in each.spans])
        for each in recordings
    ]
    by_key = {recording.key: recording for recording in recordings}
    named = [row for row in file.rows if row.label and row.scope != CLASS and not means_no_class(row.label)]
    found = _recordings(named, root, by_key, store) if recordings else {}
    ours = {row: by_key[key] for row in named if (key := found.get(row, ("",))[0]) in by_key}
    classes = ClassNames(span.label for recording in recordings for span in recording.spans)
    ends = durations({each.key: root.resolve() / each.path for each in ours.values()}, store)
    spans, said, warnings = defaultdict(list), {}, {}
    for row, recording in ours.items():
        with at_line(file.path, row.line):
            name = classes.meaning(row.label)
        if recording.is_held_out:
            warnings[row] = f"{recording.path!r} is held out of training, so this row is not used"
        elif 0 < ends[recording.key].seconds <= (row.span.start or 0):
            warnings[row] = f"{recording.path!r} ends before {row.span.start:g} s, so this row is not used"
        else:
            span = LabelledSpan(row.span.start or 0, row.span.end or FOREVER, name)
            spans[recording.key].append(span)
            said[row] = recording.key, span
            if remark := found[row][1] or (name != row.label and f"{row.label!r} is taken as {name!r}"):
                warnings[row] = remark
    for key, own in spans.items():
        refuse_rivals(own, f"{file.path}: {by_key[key].path!r}")
    _warn(file, warnings)
    labelled = [replace(each, spans=flattened(each.spans, spans[each.key])) for each in recordings]
    return NamedTime(labelled, said, replace(file, rows=[row for row in file.rows if row not in ours]))


def _targets(rows: list[LabelRow], root: Path, clips: Nameable, store: Path) -> dict[LabelRow, _Target]:
    targets = {row: _Target(_BY_KEY, shares={row.key: 1.0}) for row in rows}
    if not (others := [row for row in rows if row.key not in clips.paths]):
        return targets
    by_recording, found = clips.by_recording, _recordings(others, root, clips.by_recording, store)
    # Only a file's own length tells where its last clip ends.
    needed = {name for row, (name, _) in found.items() if any(row.span) and name in by_recording}
    lengths = durations({name: root.resolve() / clips.paths[by_recording[name][0]] for name in needed}, store)
    spans = {key: span_of(key) for name in needed for key in by_recording[name]}
    for row in others:
        recording, remark = found.get(row, ("", ""))
        shares = {
            key: _share(spans[key], row.span, lengths[recording].seconds) if any(row.span) else 1.0
            for key in by_recording.get(recording, ())
        }
        rank = _BY_SPAN if row.key or any(row.span) else _BY_FILE
        targets[row] = _Target(rank, recording, {key: share for key, share in shares.items() if share > 0}, remark)
    return targets


def _recordings(
    rows: list[LabelRow], root: Path, known: Container[str], store: Path
) -> dict[LabelRow, tuple[str, str]]:
    """The content hash that each row means, and a remark. A path is matched by content, so any copy or link will do."""
    found = {row: (name, "") for row in rows if (name := row.key.partition("_")[0]) in known}
    files, folder = {}, root.resolve()
    for row in rows:
        if row not in found:
            with suppress(NcdError):
                files[row] = find_file(row.path, str(folder))
    hashes = content_hashes(root, set(files.values()), store) if files else {}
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
    by_span: dict[tuple[str, str, int, str], dict[Span, float]] = defaultdict(dict)
    for row, target in targets.items():
        for key, share in target.shares.items():
            by_span[key, names[row], target.rank, row.scope][row.span] = share
    is_covered = {claim: round(sum(shares.values()), 6) > 0.5 for claim, shares in by_span.items()}
    return {
        row: [key for key in target.shares if is_covered[key, names[row], target.rank, row.scope]]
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
