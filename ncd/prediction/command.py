"""The work of `ncd predict`: many videos, short and long, of which some may be bad."""

import sys
from collections.abc import Sequence
from pathlib import Path

from ncd.core.parallel import map_batches
from ncd.errors import NcdError, printable
from ncd.flow.export.sources import find_sources
from ncd.prediction.options import LONG_VIDEO_SECONDS, Windowing
from ncd.prediction.predictor import Predictor
from ncd.prediction.segments import Timeline
from ncd.video.decode import CLIPS_PER_PROCESS
from ncd.video.process import Segment, VideoError
from ncd.video.timeline import frame_times


def find_videos(arguments: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """The videos, in the arguments' order, and the arguments that failed. Those are named on stderr."""
    found, failed = list[Path](), []
    for argument in arguments:
        try:
            found += [source.video for source in find_sources([argument], class_folders=False)]
        except (NcdError, OSError) as error:
            failed.append(argument)
            _name_failure(argument, error)
    return list(dict.fromkeys(found)), failed


def predict_all(
    predictor: Predictor, videos: Sequence[Path], as_timeline: bool | None, windowing: Windowing | None
) -> list[Timeline]:
    """Of the videos that can be read; the others are named on stderr. `as_timeline` None decides by length."""
    results: dict[Path, Timeline | VideoError] = {}
    # A model of recordings alone is better at segments, however short the video.
    if as_timeline is None and predictor.judges_clips:
        timings = map_batches(frame_times, [Segment(video) for video in videos], CLIPS_PER_PROCESS)
        ends = [timing if isinstance(timing, VideoError) else timing.end_seconds for timing in timings]
        results = {video: end for video, end in zip(videos, ends, strict=True) if isinstance(end, VideoError)}
        clips = [v for v, end in zip(videos, ends, strict=True) if isinstance(end, float) and end <= LONG_VIDEO_SECONDS]
    else:
        clips = list(videos) if as_timeline is False else []
    results |= zip(clips, predictor.judge_whole(clips, "clips" if len(clips) > 1 else None), strict=True)
    recordings = [video for video in videos if video not in results]
    results |= zip(recordings, predictor.timelines(recordings, windowing, "recordings"), strict=True)
    for video in videos:
        if isinstance(error := results[video], VideoError):
            _name_failure(video, error.reason)
    return [result for video in videos if isinstance(result := results[video], Timeline)]


def _name_failure(path: Path, reason: object) -> None:
    print(printable(f"failed {path}: {reason}"), file=sys.stderr)
