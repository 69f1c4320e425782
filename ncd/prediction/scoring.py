"""The work of `ncd score`: pairing a table of timelines with annotations. No video is opened."""

import logging
import math
import unicodedata
from collections import defaultdict
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from ncd.core.tables import aligned, unguard
from ncd.datasets.annotation_files import read_annotation_files
from ncd.datasets.annotation_formats import may_be_annotations, may_be_export
from ncd.datasets.columns import TIMES
from ncd.datasets.names import UNKNOWN, folded, means_no_class, name_some, usual_spellings
from ncd.datasets.spans import SpanReader
from ncd.datasets.spreadsheet import at_line, read_name, read_table
from ncd.errors import NcdError, printable
from ncd.evaluation.timelines import (
    LabelledSpan,
    Recording,
    TimelineScore,
    always_answering,
    commonest_class,
    flattened,
    score_timelines,
)
from ncd.video.files import ANNOTATION_SUFFIXES, walk_folder, warn_of_skipped

logger = logging.getLogger(__name__)

Timelines = dict[str, list[LabelledSpan]]


@dataclass(frozen=True)
class Scores:
    recordings: int
    timeline: TimelineScore
    commonest_class: str
    baseline: TimelineScore  # of always answering that class

    def as_json(self) -> dict[str, Any]:
        baseline = {name: value for name, value in vars(self.baseline).items() if name != "classes"}
        return {
            "recordings": self.recordings,
            **asdict(self.timeline),
            "baseline": {"always": self.commonest_class} | baseline,
        }

    def as_text(self) -> str:
        minutes = sum(score.seconds for score in self.timeline.classes.values()) / 60
        totals = [["", "accuracy", "mean recall", "F1@25"]]
        for name, score in (("timeline", self.timeline), (f"always {self.commonest_class!r}", self.baseline)):
            totals.append([name, *map(_percent, (score.accuracy, score.mean_recall, score.f1_at_25))])
        classes = [["class", "seconds", "recall", "precision", "events found", "predictions right"]]
        for name, each in self.timeline.classes.items():
            found, right = (
                f"{each.events_found} of {each.events}",
                f"{each.predicted_events_right} of {each.predicted_events}",
            )
            classes.append([name, f"{each.seconds:.0f}", _percent(each.recall), _percent(each.precision), found, right])
        parts = [
            f"Scored: {minutes:.1f} annotated minutes in {self.recordings} of the videos",
            *("\n".join(aligned(rows)) for rows in (totals, classes)),
        ]
        if self.timeline.accuracy <= self.baseline.accuracy:
            parts.append(
                printable(f"By time, the timeline is no better than always answering {self.commonest_class!r}.")
            )
        return "\n\n".join(parts)


def score_tables(timelines: Path, annotations: Path) -> Scores:
    """The annotations are a table, a file of BORIS or ELAN, or a folder of such files."""
    predicted = _read_spans(timelines)
    annotated = _read_annotations(annotations, predicted)
    labels = [[span.label for spans in side.values() for span in spans] for side in (annotated, predicted)]
    # The annotations' spelling wins.
    spelling = {folded(name): name for side in labels[::-1] for name in usual_spellings(side, folded).values()}
    recordings = []
    for ours, theirs in _pair_videos(predicted, annotated).items():
        guesses = _tidied(predicted[ours], spelling, math.inf, f"{timelines}: {ours}")
        end = max(span.end_seconds for span in guesses)
        if math.isinf(end):
            raise NcdError(
                f"{timelines}: a row of {ours} has no end; give the output of `ncd predict --format csv` first"
            )
        known = [span for span in annotated[theirs] if span.label != UNKNOWN]
        recordings.append(Recording(_tidied(known, spelling, end, f"{annotations}: {theirs}"), guesses))
    if (commonest := commonest_class(recordings)) is None:
        raise NcdError(f"{annotations} annotates no time of the videos in {timelines}")
    baseline = score_timelines(always_answering(commonest, recordings))
    return Scores(len(recordings), score_timelines(recordings), commonest, baseline)


def _read_annotations(path: Path, predicted: Timelines) -> Timelines:
    if path.is_dir():
        root, names = path, [entry.path for entry in walk_folder(path).skipped if may_be_annotations(path, entry)]
    elif path.suffix.lower() in ANNOTATION_SUFFIXES or may_be_export(path):
        root, names = path.parent, [path.name]
    else:
        return _read_spans(path)
    annotated = read_annotation_files(root, names, predicted, timelines=True)
    if not annotated.files:
        if path.is_dir():
            raise NcdError(f"{path} holds no file of BORIS or ELAN; to score against a clips.csv, name that file")
        return _read_spans(path)
    listing, spans = annotated.listing, defaultdict(list)
    if not listing.clips:
        skipped = min(listing.skipped, key=lambda entry: entry.harmless)
        raise NcdError(f"{root / skipped.path} gives nothing to score: {skipped.reason}")
    warn_of_skipped(listing.skipped)
    for warning in listing.warnings:
        logger.warning("%s", warning)
    for clip in listing.clips:
        spans[clip.path].append(_labelled_span(clip.start_seconds, clip.end_seconds, clip.label))
    return spans


def _labelled_span(start: float | None, end: float | None, label: str | None) -> LabelledSpan:
    return LabelledSpan(start or 0, end or math.inf, UNKNOWN if not label or means_no_class(label) else label)


def _read_spans(path: Path) -> Timelines:
    table = read_table(path, ["path", "label"], TIMES)
    reader, spans = SpanReader(table), defaultdict(list)
    for row in table.rows:
        with at_line(path, row.line):
            (start, end), label = reader.read(row), read_name(row.cells["label"])
        video = unicodedata.normalize("NFC", unguard(row.cells["path"])).replace("\\", "/")
        spans[video].append(_labelled_span(start, end, label))
    return spans


def _tidied(spans: list[LabelledSpan], spelling: dict[str, str], last_seconds: float, place: str) -> list[LabelledSpan]:
    """A span with no end runs to `last_seconds`."""
    named = sorted(
        LabelledSpan(start, last_seconds if math.isinf(end) else end, spelling[folded(label)])
        for start, end, label in spans
    )
    for first, second in pairwise(named):
        if first[:2] == second[:2] and first.label != second.label:
            raise NcdError(
                f"{place} is both {first.label!r} and {second.label!r} from {first.start_seconds:g} s; keep one"
            )
    return flattened(named)


def _pair_videos(predicted: Timelines, annotated: Timelines) -> dict[str, str]:
    """The two tables' paths start from different folders, so one must be the end of the other. The longest wins."""

    def parts(path: str) -> list[str]:
        return [part for part in reversed(path.split("/")) if part not in ("", ".", "..")] or [""]

    by_name = defaultdict(list)
    for path in annotated:
        by_name[parts(path)[0]].append(path)
    matches = sorted(
        (-min(len(parts(ours)), len(parts(theirs))), parts(ours) != parts(theirs), ours, theirs)
        for ours in predicted
        for theirs in by_name[parts(ours)[0]]
        if all(a == b for a, b in zip(parts(ours), parts(theirs), strict=False))
    )
    pairs: dict[str, str] = {}
    best: dict[tuple[str, str], tuple[tuple[int, bool], str]] = {}  # by table and path: its match's rank, and partner
    for length, differs, ours, theirs in matches:
        rivals = [best[side] for side in (("predicted", ours), ("annotated", theirs)) if side in best]
        if rivals and all(rank == (length, differs) for rank, _ in rivals):
            clash = name_some({ours, theirs, *(partner for _, partner in rivals)})
            raise NcdError(f"the paths {clash} could pair up in more than one way; spell them alike in both tables")
        if not rivals:
            pairs[ours] = theirs
            best["predicted", ours], best["annotated", theirs] = ((length, differs), theirs), ((length, differs), ours)
    for lacks, unpaired in (("annotations", predicted.keys() - pairs), ("timeline", annotated.keys() - pairs.values())):
        if unpaired:
            logger.warning("Not scored, for having no %s: %s", lacks, name_some(unpaired))
    return pairs


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
