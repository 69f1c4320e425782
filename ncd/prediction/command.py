"""The work of `ncd predict`: many videos, short and long, of which some may be bad."""

import sys
from collections.abc import Sequence
from pathlib import Path

from ncd.core.parallel import map_batches
from ncd.errors import NcdError
from ncd.flow.export.sources import find_sources
from ncd.prediction.options import LONG_VIDEO_SECONDS, Windowing
from ncd.prediction.output import Row, printable
from ncd.prediction.predictor import Predictor
from ncd.prediction.segments import TimedVerdict
from ncd.video.decode import CLIPS_PER_PROCESS
from ncd.video.media import Span, outside
from ncd.video.process import Segment, VideoError
from ncd.video.timeline import frame_times


def predict_all(
    predictor: Predictor, arguments: Sequence[Path], as_timeline: bool | None, windowing: Windowing
) -> tuple[list[Row], list[Path]]:
    """The rows, in the arguments' order, and the paths that failed. `as_timeline` None decides by length."""
    failed = []

    def fail(path: Path, reason: object) -> None:
        failed.append(path)
        print(printable(f"failed {path}: {reason}"), file=sys.stderr)

    found: list[Path] = []
    for argument in arguments:
        try:
            found += [source.video for source in find_sources([argument], class_folders=False)]
        except (NcdError, OSError) as error:
            fail(argument, error)
    videos = list(dict.fromkeys(found))

    clip_spans, recordings = {}, []
    for video, span in zip(videos, list(map_batches(_spans, videos, CLIPS_PER_PROCESS)), strict=True):
        if isinstance(span, VideoError):
            fail(video, span.reason)
        elif span[1] > LONG_VIDEO_SECONDS if as_timeline is None else as_timeline:
            recordings.append(video)
        else:
            clip_spans[video] = span

    segments: dict[Path, list[TimedVerdict]] = {}
    judged = predictor.judge_clips(list(clip_spans), "clips" if len(clip_spans) > 1 else None)
    for (video, (start, end)), result in zip(clip_spans.items(), judged, strict=True):
        if isinstance(result, VideoError):
            fail(video, result.reason)
        else:
            verdict, holes = result
            segments[video] = [
                TimedVerdict(**vars(verdict), start_seconds=first, end_seconds=last)
                for first, last in outside(start, end, holes)
            ]
    for video in recordings:
        try:
            segments[video] = predictor.timeline(video, windowing, printable(video.name))
        except VideoError as error:
            fail(video, error.reason)
    return [(video, segment) for video in videos for segment in segments.get(video, [])], failed


def _spans(videos: Sequence[Path]) -> list[Span | VideoError]:
    timings = frame_times([Segment(video) for video in videos])
    return [each if isinstance(each, VideoError) else [each.start_seconds, each.end_seconds] for each in timings]
