"""Which of a dataset's files are uncut recordings, and what is known of their time."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NamedTuple

from ncd.core.files import read_document, write_document
from ncd.datasets.clips import Listed
from ncd.datasets.holdout import hold_out, tied_sets
from ncd.datasets.labelled_time import FOREVER, LabelledSpan, flattened, refuse_rivals
from ncd.datasets.names import name_some
from ncd.datasets.scan import annotate
from ncd.datasets.settings import DataParams, SplitParams
from ncd.errors import NcdError

# This many long files with one span each, and none with more, are a list of clips that have not been trimmed yet.
MIN_TRIMMING_LIST = 50

Measure = Callable[[Collection[str]], Mapping[str, float]]


class Footage(NamedTuple):
    clips: list[Listed]
    recordings: list[Listed]  # their spans, or one row with no label
    remark: str = ""  # for the user


@dataclass(frozen=True)
class Annotated:
    """One recording. Byte-identical copies are one."""

    key: str  # its content hash
    path: str
    group: int
    is_held_out: bool
    spans: list[LabelledSpan]


def separate(listed: list[Listed], data: DataParams, split: SplitParams, measure: Measure) -> Footage:
    """`measure` gives the seconds of some files. It is asked only where the rows leave the answer open."""
    if data.recordings == "clips":
        return Footage(listed, [])
    spans = [clip for clip in listed if clip.label and (clip.start_seconds or clip.end_seconds)]
    whole = [clip for clip in listed if clip.label and not (clip.start_seconds or clip.end_seconds)]
    is_auto = data.recordings == "auto"
    # Hidden classes are a benchmark of the methods for clips.
    if is_auto and ((whole and not spans) or (spans and split.novel and not whole)):
        return Footage(listed, [])

    def long_ones(rows: Sequence[Listed]) -> set[str]:
        sure = {clip.path for clip in rows if (clip.end_seconds or 0) > data.max_unlabelled_seconds}
        measured = measure({clip.path for clip in rows} - sure)
        return sure | {path for path, seconds in measured.items() if seconds > data.max_unlabelled_seconds}

    if is_auto and not _suits_steps(listed, spans, whole, long_ones(spans or listed)):
        return Footage(listed, [])
    long = long_ones(listed) if whole else set()
    if not any(clip.path not in long for clip in whole):
        return Footage([], listed, "Every video is an uncut recording, and time outside the spans is unlabelled.")
    clips, recordings = ([clip for clip in listed if (clip.path in long) == is_long] for is_long in (False, True))
    remark = f"Videos over {data.max_unlabelled_seconds:g} s are uncut recordings, with a model of their own."
    if lacking := {clip.label for clip in clips if clip.label} - {clip.label for clip in recordings}:
        remark += f" Its timelines cannot name what only trimmed clips show: {name_some(lacking)}."
    return Footage(clips, recordings, remark if long else "")


def _suits_steps(listed: list[Listed], spans: list[Listed], whole: list[Listed], long: set[str]) -> bool:
    if not spans:
        return 2 * len(long) > len({clip.path for clip in listed})
    counts = Counter(clip.path for clip in spans if clip.path in long)
    if not counts or (len(counts) >= MIN_TRIMMING_LIST and max(counts.values()) == 1):
        return False
    annotated = {clip.label for clip in spans if clip.path in long}
    return len(annotated) >= len({clip.label for clip in (*whole, *spans)} - annotated)


def annotate_recordings(footage: Footage, hashes: Mapping[str, str], split: SplitParams) -> list[Annotated]:
    """Sorted by path. Those that the dataset or `split.test_groups` sets aside for testing are held out."""
    rows = defaultdict(list)
    for row in sorted(footage.recordings, key=lambda row: row.path):
        rows[hashes[row.path]].append(row)
    files = [annotate(key, key, [replace(row, label=None) for row in own]) for key, own in rows.items()]
    # Beside trimmed clips, the named groups are the clips'.
    named = [] if footage.clips else split.test_groups
    sides = split.model_copy(update={"test_share": 0, "evaluate_on": "test", "test_groups": named})
    training, test = ({file.key for file in side} for side in hold_out(files, sides))
    if files and not training:
        raise NcdError("every recording is held out for testing, so there is none to train on")
    groups = {file.key: number for number, tied in enumerate(tied_sets(files)) for file in tied}
    used = training | (test if split.evaluate_on == "test" else set())
    return [
        Annotated(file.key, file.path, groups[file.key], file.key in test, _spans(rows[file.key]))
        for file in files
        if file.key in used
    ]


def write_recordings(path: Path, recordings: Sequence[Annotated]) -> None:
    write_document(path, recordings=[asdict(recording) for recording in recordings])


def read_recordings(path: Path) -> list[Annotated]:
    return [
        Annotated(**fields | {"spans": [LabelledSpan(*span) for span in fields["spans"]]})
        for fields in read_document(path)["recordings"]
    ]


def _spans(rows: list[Listed]) -> list[LabelledSpan]:
    spans = [LabelledSpan(row.start_seconds or 0, row.end_seconds or FOREVER, row.label) for row in rows if row.label]
    refuse_rivals(spans, repr(rows[0].path))
    return flattened(spans)
