"""The work of `ncd score`: pairing a table of timelines with annotations. No video is opened."""

import logging
import math
import unicodedata
from collections import defaultdict
from pathlib import Path

from ncd.core.tables import unguard
from ncd.datasets.annotation_files import read_annotation_files
from ncd.datasets.annotation_formats import may_be_annotations, may_be_export
from ncd.datasets.columns import TIMES
from ncd.datasets.labelled_time import LabelledSpan, flattened, refuse_rivals
from ncd.datasets.names import UNKNOWN, folded, means_no_class, name_some, usual_spellings
from ncd.datasets.spans import SpanReader
from ncd.datasets.spreadsheet import at_line, read_name, read_table
from ncd.errors import NcdError
from ncd.evaluation.timelines import Recording, Scores, score_beside_baseline
from ncd.video.files import ANNOTATION_SUFFIXES, walk_folder, warn_of_skipped

logger = logging.getLogger(__name__)

Timelines = dict[str, list[LabelledSpan]]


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
    if not (scores := score_beside_baseline(recordings)):
        raise NcdError(f"{annotations} annotates no time of the videos in {timelines}")
    return scores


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
    refuse_rivals(named, place)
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
