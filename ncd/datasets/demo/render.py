"""Write the demo's videos and its `clips.csv`."""

import csv
from pathlib import Path

import ffmpeg

from ncd.core.parallel import parallel_map
from ncd.datasets.demo.film import film
from ncd.datasets.demo.plan import FRAMES_PER_SECOND, DemoParams, clip_row, planned_clips, planned_performances
from ncd.datasets.demo.raycast import Bytes
from ncd.datasets.demo.take import build_take
from ncd.errors import NcdError


def render_demo(params: DemoParams, folder: Path) -> None:
    """Fill `folder` with the clips of `planned_clips`. The table comes last and marks a finished render."""

    def render_performance(performance: tuple[int, str]) -> None:
        take = build_take(params.seed, *performance)
        for view, frames in film(take, params.width, params.height):
            write_video(frames, folder / clip_row(*performance, view)["path"])

    table = folder / "clips.csv"
    table.unlink(missing_ok=True)
    list(parallel_map(render_performance, planned_performances(params), "Rendering the demo"))
    rows = planned_clips(params)
    with table.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def write_video(frames: Bytes, path: Path) -> None:
    """Encode RGB frames `[T, H, W, 3]` as H.264."""
    path.parent.mkdir(parents=True, exist_ok=True)
    size = f"{frames.shape[2]}x{frames.shape[1]}"
    source = ffmpeg.input("pipe:", format="rawvideo", pix_fmt="rgb24", s=size, framerate=FRAMES_PER_SECOND)
    # One thread, because x264's bytes depend on how many it has.
    command = source.output(
        str(path.absolute()), vcodec="libx264", pix_fmt="yuv420p", preset="veryfast", crf=18, threads=1
    ).global_args("-loglevel", "error", "-filter_threads", "1")
    try:
        command.run(input=frames.tobytes(), quiet=True, overwrite_output=True)
    except FileNotFoundError:
        raise NcdError("ffmpeg is not on the PATH; `make setup` installs it") from None
    except ffmpeg.Error as error:
        reason = error.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise NcdError(f"ffmpeg could not write {path}: {reason}") from None
