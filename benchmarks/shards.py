"""From videos to shards, against the usual recipe: ffmpeg to JPEG folders, then OpenCV's TV-L1.

Both sides use all cores, and compute flow for the same frame pairs at the same size.
python -m benchmarks.shards <folder of videos> [clips of the large input]
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import cv2
import ffmpeg
import numpy as np

from benchmarks.machine import save
from benchmarks.timing import DVC, NCD, timed
from ncd.core.parallel import parallel_map
from ncd.errors import one_line_errors
from ncd.flow.clip import flow_dataset
from ncd.flow.params import FlowParams
from ncd.video.decode import decode_dataset, segments_by_key
from ncd.video.files import find_videos
from ncd.video.frames import scale_filter
from ncd.video.media import read_media
from ncd.video.sampling import DecodeParams, Sampling
from ncd.video.shards import ShardParams, write_shards
from ncd.workflow import paths
from ncd.workflow.outs import export_clips
from ncd.workflow.params import ParamsFile

SMALL_CLIPS = 4
RECIPE_BOUND_PIXELS = 20


def recipe(video: Path, sampling: Sampling, folder: Path, frame_side: int, flow_side: int) -> None:
    folder.mkdir(parents=True)
    options = {"vf": scale_filter(frame_side), "q:v": 2, "start_number": 0, "threads": 1}
    ffmpeg.input(str(video), threads=1).output(str(folder / "img_%05d.jpg"), **options).run(quiet=True)
    solver = cv2.optflow.DualTVL1OpticalFlow.create()
    for snippet in sampling.numbers:
        frames = [np.asarray(cv2.imread(str(folder / f"img_{at:05d}.jpg"), cv2.IMREAD_GRAYSCALE)) for at in snippet]
        factor = min(1, flow_side / min(frames[0].shape))
        frames = [cv2.resize(frame, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA) for frame in frames]
        for number, first, second in zip(snippet, frames, frames[1:], strict=False):
            flow = solver.calc(first, second, np.zeros((*first.shape, 2), np.float32))
            levels = cv2.convertScaleAbs(flow.clip(-RECIPE_BOUND_PIXELS) + RECIPE_BOUND_PIXELS, alpha=255 / 40)
            for axis, name in enumerate("xy"):
                cv2.imwrite(str(folder / f"flow_{name}_{number:05d}.jpg"), levels[..., axis])


def measure(videos: list[Path], folder: Path) -> dict[str, float]:
    root, project = folder / "videos", folder / "project"
    (root / "unlabeled").mkdir(parents=True)
    for number, video in enumerate(videos):
        shutil.copy(video, root / "unlabeled" / f"{number}{video.suffix}")
    timed(*NCD, "init", project, "--videos", root)
    dvc_seconds = timed(*DVC, "repro", "shard", folder=project)[0]["seconds"]

    params, media = ParamsFile(project / paths.PARAMS), read_media(project / paths.MEDIA)
    decode, flow, segments = (
        params.read("decode", DecodeParams),
        params.read("flow", FlowParams),
        segments_by_key(root, media),
    )
    started = time.perf_counter()
    frames, samplings, _ = decode_dataset(root, media, decode, folder / "store")
    export_clips(frames, folder / "frames")
    export_clips(flow_dataset(root, media, samplings, flow, "cpu", folder / "store")[0], folder / "flow")
    parts = [folder / "frames", folder / "flow"]
    write_shards(dict.fromkeys(samplings, ""), parts, params.read("shard", ShardParams), folder / "shards")
    python_seconds = time.perf_counter() - started

    def by_recipe(key: str) -> None:
        recipe(segments[key].path, samplings[key], folder / "recipe" / key, decode.short_side, flow.short_side)

    started = time.perf_counter()
    list(parallel_map(by_recipe, list(samplings), "recipe"))
    recipe_seconds = time.perf_counter() - started
    return {
        "clips": len(samplings),
        "recipe_seconds": round(recipe_seconds, 2),
        "python_seconds": round(python_seconds, 2),
        "dvc_seconds": round(dvc_seconds, 2),
        "python_ratio": round(recipe_seconds / python_seconds, 1),
        "dvc_ratio": round(recipe_seconds / dvc_seconds, 1),
    }


def main() -> None:
    root = Path(sys.argv[1]).absolute()
    names = find_videos(root)
    cv2.setNumThreads(0)
    figures = {}
    for size, count in (("small", SMALL_CLIPS), ("large", int(sys.argv[2]) if sys.argv[2:] else 10 * SMALL_CLIPS)):
        with tempfile.TemporaryDirectory() as folder:
            figures[size] = measure(
                [root / name for name in names[:: max(len(names) // count, 1)][:count]], Path(folder)
            )
    print(save("shards", figures).read_text())


if __name__ == "__main__":
    with one_line_errors():
        main()
