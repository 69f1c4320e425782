"""Times `ncd --help`, and `ncd flow` from start to exit on a small and a ten times larger input.

NCD_TEST_DATA=<folder that holds ucf10> python -m benchmarks.flow_command
"""

import json
import os
import statistics
import tempfile
from pathlib import Path

import ffmpeg

from benchmarks.machine import save
from benchmarks.timing import NCD, timed
from ncd.errors import NcdError, one_line_errors
from ncd.video.files import find_videos

SMALL_CLIPS = 2
CLIP_FRAMES = 24


def flow_figures(videos: list[Path], out: Path) -> dict[str, float]:
    figures = timed(*NCD, "flow", *videos, "--out", out)[0]
    pairs = len(list(out.rglob("flow_x_*.jpg")))
    return figures | {
        "pairs": pairs,
        "pairs_per_second": round(pairs / figures["seconds"], 1),
        "rerun_seconds": timed(*NCD, "flow", *videos, "--out", out)[0]["seconds"],
    }


def joined(videos: list[Path], target: Path) -> Path:
    """One video of the first frames of each of these."""
    parts = [ffmpeg.input(str(video)).trim(end_frame=CLIP_FRAMES).filter("setsar", 1) for video in videos]
    ffmpeg.concat(*parts).output(str(target), preset="veryfast").run(quiet=True)
    return target


def main() -> None:
    if not os.environ.get("NCD_TEST_DATA"):
        raise NcdError("set NCD_TEST_DATA to the folder that holds ucf10")
    root = Path(os.environ["NCD_TEST_DATA"], "ucf10").absolute()
    names = find_videos(root)
    # The larger input repeats the small one, because the cost of TV-L1 depends on what moves.
    chosen = [root / name for name in names[:: len(names) // SMALL_CLIPS][:SMALL_CLIPS]]
    figures: dict[str, object] = {
        "help_seconds": statistics.median(timed(*NCD, "--help")[0]["seconds"] for _ in range(5))
    }
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        clips = [joined([video], folder / f"clip{number}.mp4") for number, video in enumerate(chosen)]
        whole = joined(chosen, folder / "whole.mp4")
        # The first run may have to compile the kernels.
        timed(*NCD, "flow", clips[0], "--out", folder / "warm-up")
        for size, times in {"small": 1, "large": 10}.items():
            copies = [folder / f"{size}{number}.mp4" for number in range(times * SMALL_CLIPS)]
            for copy, clip in zip(copies, times * clips, strict=True):
                copy.hardlink_to(clip)
            long = folder / f"{size}.mp4"
            ffmpeg.input(str(whole), stream_loop=times - 1).output(str(long), c="copy").run(quiet=True)
            figures[f"short_videos_{size}"] = flow_figures(copies, folder / f"short-{size}")
            figures[f"one_video_{size}"] = flow_figures([long], folder / f"long-{size}")
    print(json.dumps(figures, indent=2))
    save("flow_command", figures)


if __name__ == "__main__":
    with one_line_errors():
        main()
