"""Write the demo's videos and its `clips.csv`."""

import csv
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import ffmpeg

from ncd.core.parallel import parallel_map
from ncd.datasets.demo.film import film
from ncd.datasets.demo.plan import (
    FRAMES_PER_SECOND,
    DemoParams,
    clip_row,
    planned_clips,
    planned_performances,
    recording_path,
)
from ncd.datasets.demo.raycast import Bytes
from ncd.datasets.demo.recording import film_recording
from ncd.datasets.demo.script import RECORDING_FRAMES_PER_SECOND
from ncd.datasets.demo.take import build_take
from ncd.errors import NcdError


def render_demo(params: DemoParams, folder: Path) -> None:
    """Fill `folder` with the videos of `planned_clips`. The table comes last and marks a finished render."""

    def render_performance(performance: tuple[int, str]) -> None:
        take = build_take(params.seed, *performance)
        for view, frames in film(take, params.width, params.height):
            write_video(frames, folder / clip_row(*performance, view)["path"])

    table = folder / "clips.csv"
    table.unlink(missing_ok=True)
    list(parallel_map(render_performance, planned_performances(params), "Rendering the demo"))
    numbers = range(1, params.recordings + 1)
    list(parallel_map(lambda number: write_recording(params, number, folder), numbers, "Rendering its recordings"))
    rows = planned_clips(params)
    with table.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0] | rows[-1]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def write_recording(params: DemoParams, number: int, folder: Path) -> None:
    write_video(film_recording(params, number), folder / recording_path(number), RECORDING_FRAMES_PER_SECOND)


def write_video(frames: Iterable[Bytes], path: Path, frame_rate: int = FRAMES_PER_SECOND) -> None:
    """Encode RGB frames `[H, W, 3]` as H.264, as they come."""
    path.parent.mkdir(parents=True, exist_ok=True)
    frames = iter(frames)
    first = next(frames)
    size = f"{first.shape[1]}x{first.shape[0]}"
    source = ffmpeg.input("pipe:", format="rawvideo", pix_fmt="rgb24", s=size, framerate=frame_rate)
    # One thread, because x264's bytes depend on how many it has.
    command = source.output(
        str(path.absolute()), vcodec="libx264", pix_fmt="yuv420p", preset="veryfast", crf=18, threads=1
    ).global_args("-loglevel", "error", "-filter_threads", "1")
    try:
        process = command.run_async(pipe_stdin=True, pipe_stderr=True, overwrite_output=True)
    except FileNotFoundError:
        raise NcdError("ffmpeg is not on the PATH; `make setup` installs it") from None
    with process:
        for frame in chain([first], frames):
            try:
                process.stdin.write(frame.tobytes())
            except OSError:  # ffmpeg has stopped, and its log says why.
                break
        _, log = process.communicate()
    if process.returncode:
        reason = log.decode(errors="replace").strip().partition("\n")[0]
        raise NcdError(f"ffmpeg could not write {path}: {reason}")
