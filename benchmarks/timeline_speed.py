"""What `ncd predict` costs with a model of recordings, from start to exit and with an empty store.

python -m benchmarks.timeline_speed FOLDER_OF_RECORDINGS MODEL [--hours 8]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import typer

from benchmarks import machine
from benchmarks.timing import NCD, timed
from ncd.datasets.lengths import measure_lengths

BLOCK_SECONDS = 600
X264 = ("-c:v", "libx264", "-preset", "veryfast", "-pix_fmt", "yuv420p")
BASELINE = (
    "import sys, pathlib; from benchmarks.timeline_baseline import features\n"
    "for video in sys.argv[1:]: features(pathlib.Path(video))"
)


def ffmpeg(*arguments: str | Path) -> None:
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *arguments], check=True)


def measured(videos: list[Path], *command: str | Path) -> dict[str, float]:
    seconds = sum(measure_lengths(Path(), [str(video) for video in videos]).seconds.values())
    cost = timed(*command, *videos)[0]
    return cost | {
        "video_seconds": round(seconds),
        "times_real_time": round(seconds / cost["seconds"], 1),
        "cpu_seconds_a_minute": round(60 * cost["seconds"] * cost["busy_cores"] / seconds, 2),
    }


def main(folder: Path, model: Path, hours: float = 0) -> None:
    """With `hours`, it compares ten minutes with that many hours of them: the first recording, then its last frame."""
    videos, predict = sorted(folder.glob("*.mp4")), (*NCD, "predict", "--model", model)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["NCD_STORE"] = str(Path(scratch, "store"))
        short, long, large = (Path(scratch, f"{name}.mp4") for name in ("short", "long", "large"))
        if hours:
            ffmpeg("-i", videos[0], "-vf", "tpad=stop_mode=clone:stop=-1", "-t", str(BLOCK_SECONDS), *X264, short)
            ffmpeg("-stream_loop", str(round(hours * 3600 / BLOCK_SECONDS) - 1), "-i", short, "-c", "copy", long)
            cases = {"ten minutes": [short], "hours": [long], "hours again": [long]}
        else:
            ffmpeg("-i", videos[1], "-vf", "scale=1280:720,fps=30,noise=alls=6:allf=t", *X264, large)
            cases = {"720p": [large], "one": videos[:1], "the others": videos[1:], "all again": videos}
        figures = {name: measured(files, *predict) for name, files in cases.items()}
        if not hours:
            figures["the baseline's features of four"] = measured(videos[:4], sys.executable, "-c", BASELINE)
    print(machine.save("timeline_hours" if hours else "timeline_speed", figures).read_text())


if __name__ == "__main__":
    typer.run(main)
