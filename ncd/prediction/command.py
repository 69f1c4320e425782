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
from ncd.video.process import Segment, VideoError
from ncd.video.timeline import duration_seconds, frame_times


def predict_all(
    predictor: Predictor, arguments: Sequence[Path], as_timeline: bool | None, windowing: Windowing
) -> tuple[list[Row], list[Path]]:
    """The rows, in the arguments' order, and the paths that failed. `as_timeline` None decides by length."""
    failed = []

    def fail(path: Path, reason: Exception) -> None:
        failed.append(path)
        print(printable(f"failed {path}: {reason}"), file=sys.stderr)

    found: list[Path] = []
    for argument in arguments:
        try:
            found += [source.video for source in find_sources([argument], class_folders=False)]
        except (NcdError, OSError) as error:
            fail(argument, error)
    videos = list(dict.fromkeys(found))

    clip_seconds, recordings = {}, []
    for video, seconds in zip(videos, map_batches(_durations, videos, CLIPS_PER_PROCESS), strict=True):
        if isinstance(seconds, VideoError):
            fail(video, seconds)
        elif seconds > LONG_VIDEO_SECONDS if as_timeline is None else as_timeline:
            recordings.append(video)
        else:
            clip_seconds[video] = seconds

    segments: dict[Path, list[TimedVerdict]] = {}
    verdicts = predictor.predict_many(list(clip_seconds), "clips" if len(clip_seconds) > 1 else None)
    for (video, seconds), verdict in zip(clip_seconds.items(), verdicts, strict=True):
        if isinstance(verdict, VideoError):
            fail(video, verdict)
        else:
            segments[video] = [TimedVerdict(**vars(verdict), start_seconds=0.0, end_seconds=seconds)]
    for video in recordings:
        try:
            segments[video] = predictor.timeline(video, windowing, printable(video.name))
        except VideoError as error:
            fail(video, VideoError(str(error).removeprefix(f"{video}: ")))
    return [(video, segment) for video in videos for segment in segments.get(video, [])], failed


def _durations(videos: Sequence[Path]) -> list[float | VideoError]:
    listed = frame_times([Segment(video) for video in videos])
    return [times if isinstance(times, VideoError) else duration_seconds(times) for times in listed]
