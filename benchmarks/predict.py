"""Joins a project's held-out clips into one recording, then times and scores `ncd predict` on it.

Inside a project, after `dvc repro`: python -m benchmarks.predict [--seconds 600] [--own-size] [--seed 0]
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import ffmpeg
import numpy as np

from benchmarks.machine import save
from benchmarks.timing import NCD, timed
from ncd.datasets.names import UNKNOWN
from ncd.datasets.settings import DataParams
from ncd.datasets.split import read_truth
from ncd.errors import NcdError, one_line_errors
from ncd.evaluation.results import Results
from ncd.video.decode import segments_by_key
from ncd.video.frames import scale_filter, stream_frames
from ncd.video.media import read_media
from ncd.video.process import Segment, command_line
from ncd.workflow import paths
from ncd.workflow.params import ParamsFile

FRAMES_A_SECOND = 30
HD_SIZE = (1280, 720)


def join(clips: Sequence[Segment], own_size: bool, max_seconds: float, target: Path) -> np.ndarray:
    """Encode the clips one after another, up to `max_seconds`. Return when each that was used ends."""
    height, width = next(stream_frames(clips[0], [scale_filter()], grey=True)).shape
    width, height = (width + width % 2, height + height % 2) if own_size else HD_SIZE
    filters = [
        f"fps={FRAMES_A_SECOND}",
        scale_filter(),
        f"scale={width}:{height}:force_original_aspect_ratio=decrease:force_divisible_by=2",
        f"pad={width}:{height}:-1:-1",
    ]
    source = ffmpeg.input("pipe:", format="rawvideo", pix_fmt="rgb24", s=f"{width}x{height}", r=FRAMES_A_SECOND)
    output = source.output(str(target), vcodec="libx264", preset="veryfast", pix_fmt="yuv420p")
    max_frames, written, ends = round(max_seconds * FRAMES_A_SECOND), 0, []
    with subprocess.Popen(command_line([output], "-loglevel", "error"), stdin=subprocess.PIPE) as encoder:
        assert encoder.stdin is not None
        for clip in clips:
            if written >= max_frames:
                break
            for frame in islice(stream_frames(clip, filters, grey=False), max_frames - written):
                encoder.stdin.write(frame.data)
                written += 1
            ends.append(written / FRAMES_A_SECOND)
    if encoder.returncode:
        raise NcdError("ffmpeg could not join the clips")
    return np.array(ends)


def timed_timeline(
    video: Path, seconds: float, options: Sequence[str]
) -> tuple[list[dict[str, Any]], dict[str, float]]:
    """The segments, and the cost from start to exit, ffmpeg's work included."""
    cost, printed = timed(*NCD, "predict", video, "--timeline", "--format=json", *options)
    return json.loads(printed), cost | {"times_real_time": round(seconds / cost["seconds"], 2)}


def accuracies(best_classes: np.ndarray, rejected: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    right = best_classes == truth
    return {"top1": round(right.mean(), 4), "top1_with_rejection": round((right & ~rejected).mean(), 4)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options go to `ncd predict`.", allow_abbrev=False
    )
    parser.add_argument("--seconds", type=float, default=600, help="the recording's length, at most")
    parser.add_argument("--own-size", action="store_true", help="the first clip's size in place of 1280x720")
    parser.add_argument("--seed", type=int, default=0, help="shuffles the clips")
    parser.add_argument("--name", default="predict", help="of the file in benchmarks/results")
    arguments, options = parser.parse_known_args()
    if arguments.seconds < 1:
        parser.error("--seconds must be at least 1")

    results, truth = Results.load(paths.OPEN_WORLD), read_truth(paths.HELD_OUT_TRUTH)
    root = paths.user_path(ParamsFile().read("data", DataParams).root)
    clips = segments_by_key(root, read_media(paths.MEDIA))
    rows = np.random.default_rng(arguments.seed).permutation(np.flatnonzero([key in truth for key in results.keys]))
    if len(rows) == 0:
        raise NcdError("this project has no held-out clip with a label")
    with tempfile.TemporaryDirectory() as folder:
        video = Path(folder, "joined.mp4")
        ends = join([clips[results.keys[row]] for row in rows], arguments.own_size, arguments.seconds, video)
        segments, cost = timed_timeline(video, ends[-1], options)

    # Both sides are scored at the middle of each second, so a clip weighs the same in both.
    moments = np.arange(0.5, ends[-1])
    shown = rows[np.searchsorted(ends, moments, side="right")]
    said = [segments[at] for at in np.searchsorted([s["start_seconds"] for s in segments], moments, side="right") - 1]
    names = np.array([truth[results.keys[row]] for row in shown])
    classes = np.array([*results.details["final_classes"], ""])
    figures = {
        "data": root.name,
        "size": "own" if arguments.own_size else "1280x720",
        "seed": arguments.seed,
        "options": options,
        "video_seconds": round(ends[-1], 1),
        "clips": len(ends),
        "segments": len(segments),
        **cost,
        "separate_clips": accuracies(
            classes[results.outputs["class"][shown]], results.outputs["rejected"][shown], names
        ),
        "timeline": accuracies(
            np.array([s["best_class"] or "" for s in said]), np.array([s["label"] == UNKNOWN for s in said]), names
        ),
    }
    print(json.dumps(figures, indent=2))
    save(arguments.name, figures)


if __name__ == "__main__":
    with one_line_errors():
        main()
