"""What the report shows of uncut recordings: the questions, and timelines beside their annotations."""

from collections import Counter
from pathlib import Path
from typing import Any

from ncd.core.parallel import map_batches
from ncd.datasets.names import natural_order
from ncd.datasets.scan import clip_key
from ncd.evaluation.left_out import PROTOCOLS, TimelineResults
from ncd.review.pictures import data_url, preview
from ncd.video.clip import Clip
from ncd.video.decode import CLIPS_PER_PROCESS, decode_clips
from ncd.video.process import Segment
from ncd.video.sampling import DecodeParams

MAX_ETHOGRAMS = 12
# An answer also stands for this much on either side of its moment, so that is what the preview shows.
AROUND_SECONDS = 1.0
PREVIEW_SAMPLING = DecodeParams(snippets=10, snippet_frames=2, step_seconds=0.12, short_side=180)
PREVIEW_BYTES = 200_000
MOMENT_SECONDS = 1.5
REASONS = {
    "recurring": "Recurs often",
    "novel": "Unlike the labels",
    "rare": "Like a rare class",
    "doubtful": "In doubt",
}


def recordings_section(results: TimelineResults, root: Path) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """What the template takes, and the questions' previews by key, as the scripts take them."""
    if not results.recordings:
        return {}, {}
    from ncd.evaluation.ethogram import ethogram_png  # matplotlib

    previews = _previews(results.questions, root)
    shown = sorted(results.recordings, key=lambda each: not each.annotated)[:MAX_ETHOGRAMS]
    labels = results.classes or sorted({s.label for each in shown for s in each.predicted}, key=natural_order)
    ethograms = {}
    for each in shown:
        annotated, predicted = each.recording
        tracks = {"predicted": predicted} | ({"labelled": annotated} if annotated else {})
        ethograms[each.path] = data_url(ethogram_png(tracks, labels, each.path), "png")
    spans = [span for each in results.scored for span in each.annotated]
    holders = Counter(label for each in results.scored for label in {span.label for span in each.annotated})
    section = {
        "count": len(results.recordings),
        "minutes": sum(each.seconds for each in results.recordings) / 60,
        "questions": [
            (key, REASONS[asked["reason"]], asked["guess"])
            for asked in results.questions
            if (key := _key(asked)) in previews
        ],
        "classes": results.classes,
        "scores": results.scores(),
        "protocol": PROTOCOLS.get(results.protocol),
        "by_moments": 2 * sum(end - start <= MOMENT_SECONDS for start, end, _ in spans) > len(spans),
        "lone_classes": [name for name, count in holders.items() if count == 1 and results.protocol == "groups"],
        "ethograms": ethograms,
    }
    return section, previews


def _key(question: dict[str, Any]) -> str:
    return clip_key(question["key"], question["start_seconds"], question["end_seconds"])


def _previews(questions: list[dict[str, Any]], root: Path) -> dict[str, dict[str, Any]]:
    """A question whose frames cannot be read any more has none."""
    segments = [
        (
            _key(asked),
            Segment(
                root / asked["path"],
                max(asked["start_seconds"] - AROUND_SECONDS, 0) or None,
                asked["end_seconds"] + AROUND_SECONDS,
            ),
        )
        for asked in questions
    ]
    clips = map_batches(lambda batch: decode_clips(batch, PREVIEW_SAMPLING), segments, CLIPS_PER_PROCESS)
    return {
        _key(asked): {
            "path": asked["path"],
            "span": f"at {asked['start_seconds']:g} s",
            **vars(preview(Clip(members), PREVIEW_BYTES)),
        }
        for asked, members in zip(questions, clips, strict=True)
        if isinstance(members, bytes)
    }
