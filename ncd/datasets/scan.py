"""From listed clips to media and annotations, one of each for every distinct clip."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import zip_longest
from pathlib import Path

from ncd.core.hashes import content_hashes
from ncd.datasets.clips import TEST, TRAIN, UNUSED, Annotation, Listed
from ncd.datasets.spans import Span
from ncd.datasets.windows import Windowing
from ncd.errors import NcdError
from ncd.video.media import Media

logger = logging.getLogger(__name__)

KEY = re.compile(r"[0-9a-f]{20}(_\d+-\d*)?")
_PLAIN_COPIES_SHOWN = 5


def scan(
    root: Path, listed: list[Listed], store: Path, windowing: Windowing | None = None
) -> tuple[list[Media], list[Annotation]]:
    """Both lists are sorted by key. Byte-identical files become one clip, with a warning."""
    hashes = content_hashes(root, dict.fromkeys(clip.path for clip in listed), store)
    copies = copies_by_key(listed, hashes)
    _report_copies([same for same in copies.values() if len(same) > 1])
    if windowing:
        copies = copies_by_key(windowing.cut(root, copies.values(), hashes), hashes)
    media = [
        Media(key, first.path, first.start_seconds, first.end_seconds, first.view)
        for key, (first, *_) in copies.items()
    ]
    annotations = [annotate(key, hashes[same[0].path], same) for key, same in copies.items()]
    refuse_all_disputed(annotations)
    return media, annotations


def clip_key(recording: str, start_seconds: float | None, end_seconds: float | None) -> str:
    if not (start_seconds or end_seconds):
        return recording
    return f"{recording}_{round(1000 * (start_seconds or 0))}-{round(1000 * end_seconds) if end_seconds else ''}"


def span_of(key: str) -> Span:
    start, _, end = key.partition("_")[2].partition("-")
    return Span(int(start or 0) / 1000 or None, int(end or 0) / 1000 or None)


def refuse_all_disputed(clips: list[Annotation]) -> None:
    """Raise if no labelled clip is left once those with two labels are out."""
    if (disputed := [clip for clip in clips if clip.disputed]) and not any(clip.label for clip in clips):
        raise NcdError(
            f"every labelled clip, such as {disputed[0].path!r}, has an identical copy under another label; "
            "give each clip one label, or a start and an end for each of its labels"
        )


def copies_by_key(listed: list[Listed], recordings: Mapping[str, str]) -> dict[str, list[Listed]]:
    """Sorted by key, and copies by path, so that neither labels nor the order of rows change the media."""
    copies = defaultdict(list)
    for clip in sorted(listed, key=lambda clip: (clip.path, clip.view)):
        copies[clip_key(recordings[clip.path], clip.start_seconds, clip.end_seconds)].append(clip)
    return {key: copies[key] for key in sorted(copies)}


def annotate(key: str, recording: str, copies: list[Listed]) -> Annotation:
    labels = {clip.label for clip in copies if clip.label}
    return Annotation(
        key=key,
        path=copies[0].path,
        recording=recording,
        label=min(labels) if len(labels) == 1 else None,
        disputed=len(labels) > 1,
        view=copies[0].view,
        groups=sorted({clip.group for clip in copies if clip.group}),
        performances=sorted({clip.performance for clip in copies if clip.performance}),
        # Test comes first: nothing that the dataset tests on may be trained on.
        subsets=[min(fold, key=(TEST, TRAIN, UNUSED, "").index) for fold in _subsets_by_fold(copies)],
    )


def _subsets_by_fold(copies: list[Listed]) -> list[tuple[str, ...]]:
    return list(zip_longest(*(clip.subsets for clip in copies), fillvalue=""))


def _report_copies(duplicates: list[list[Listed]]) -> None:
    """Name every set of copies that disagree, and the first few that agree."""
    plain = 0
    for copies in duplicates:
        labels = sorted({clip.label for clip in copies if clip.label})
        folds = [str(n) for n, fold in enumerate(_subsets_by_fold(copies), start=1) if {TRAIN, TEST} <= set(fold)]
        if len(labels) > 1:
            outcome = f"left out of the split until its labels agree ({', '.join(labels)})"
        elif folds:
            outcome = f"only tested on where it is listed for both train and test (fold {', '.join(folds)})"
        else:
            outcome = "counted once"
            plain += 1
            if plain > _PLAIN_COPIES_SHOWN:
                continue
        logger.warning("%s are the same clip, %s", " and ".join(repr(clip.path) for clip in copies), outcome)
    if plain > _PLAIN_COPIES_SHOWN:
        logger.warning("%d more clips have identical copies, and are counted once", plain - _PLAIN_COPIES_SHOWN)
