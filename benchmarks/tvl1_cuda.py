"""Check the CUDA kernels on a GPU, then time them and what uses them: `python -m benchmarks.tvl1_cuda VIDEOS`.

VIDEOS is a folder of short clips. The tests of Middlebury and UCF101 also need `NCD_TEST_DATA`.
"""

import sys
import tempfile
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pytest
import torch

from benchmarks import machine
from benchmarks.tvl1 import SETTINGS, median_seconds
from benchmarks.tvl1_inputs import endpoint_difference, real_snippets
from benchmarks.tvl1_torch import plain_tvl1
from ncd.core.hashes import content_hashes
from ncd.flow import tvl1, tvl1_stream
from ncd.flow.clip import flow_dataset
from ncd.flow.cuda import simulated
from ncd.flow.devices import gpu_count
from ncd.flow.export import FileFormat
from ncd.flow.export.run import export_videos
from ncd.flow.export.settings import ExportSettings
from ncd.flow.export.sources import find_sources
from ncd.flow.params import FlowParams
from ncd.video.decode import decode_dataset
from ncd.video.files import find_videos
from ncd.video.media import Media
from ncd.video.sampling import DecodeParams

CLIPS, LENGTH, WIDTH, HEIGHT = 128, 9, 340, 256
STAGE_CLIPS = 2048
MOST_DIFFERENCE_PX = 0.05
TESTS = Path(__file__).parent.parent / "tests" / "flow" / "test_tvl1.py"


def kernel_figures(snippets: np.ndarray) -> dict[str, float]:
    """Pairs a second for frames `[B, T, H, W]`, and the distance from the CPU's result."""
    pairs, on_gpu = len(snippets) * (snippets.shape[1] - 1), torch.from_numpy(snippets).cuda()
    flow = tvl1(snippets, "cuda")
    difference = endpoint_difference(flow[:, :1], tvl1(snippets[:, :2], "cpu"))
    if not difference <= MOST_DIFFERENCE_PX:
        sys.exit(f"error: the GPU's flow is {difference:.3f} px from the CPU's")
    rate = pairs / median_seconds(lambda: tvl1(on_gpu, "cuda").sum().item())
    # Forwards and backwards, to make a long video without cuts.
    videos = [[*snippet, *snippet[-2:0:-1]] * 64 for snippet in snippets[:: max(1, len(snippets) // 4)]]
    streamed = median_seconds(lambda: [deque(tvl1_stream(video, "cuda"), maxlen=0) for video in videos], 1)
    # One pair of every clip is a batch large enough to fill the GPU.
    first, second = on_gpu[:, :2].float().unbind(1)
    peer_rate = len(first) / median_seconds(lambda: plain_tvl1(first, second, SETTINGS).sum().item(), repeats=1)
    return {
        "pairs_per_s": round(rate),
        "host_to_host_pairs_per_s": round(pairs / median_seconds(lambda: tvl1(snippets, "cuda"), repeats=3)),
        "streamed_pairs_per_s": round(sum(len(video) - 1 for video in videos) / streamed),
        "plain_torch_pairs_per_s": round(peer_rate, 1),
        "difference_from_cpu_px": round(difference, 4),
    }


def stage_figures(root: Path, paths: Sequence[str], store: Path) -> dict[str, float]:
    """The `flow` stage's work from videos to the store. The clips are repeated under new keys, and solved anew."""
    hashes = content_hashes(root, paths, store)
    clips = [Media(hashes[path], path, None, None, "") for path in paths]
    samplings = decode_dataset(root, clips, DecodeParams(), store)[1]
    readable = [clip for clip in clips if clip.key in samplings]
    copies, by_key = [], {}
    for number, clip in enumerate(islice(cycle(readable), STAGE_CLIPS)):
        copies.append(replace(clip, key=f"{clip.key}_{number}"))
        by_key[copies[-1].key] = samplings[clip.key]
    torch.cuda.reset_peak_memory_stats()
    seconds = median_seconds(lambda: flow_dataset(root, copies, by_key, FlowParams(), "cuda", store), 1)
    return {"clips_per_s": round(STAGE_CLIPS / seconds), "gpu_mib": torch.cuda.max_memory_allocated() >> 20}


def command_figures(root: Path, out: Path) -> dict[str, float]:
    """The work of `ncd flow`, from videos to JPEG files."""
    settings = ExportSettings(FileFormat.JPG, 20, 1, WIDTH, HEIGHT, new_short=0, rgb=False, tvl1=SETTINGS)
    started = time.perf_counter()
    export_videos(find_sources([root], class_folders=False), out, settings, "cuda", overwrite=False)
    seconds = time.perf_counter() - started
    return {"pairs_per_s": round(len(list(out.rglob("flow_x_*.jpg"))) / seconds)}


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if simulated() or not gpu_count():
        sys.exit("error: this needs an NVIDIA GPU that torch and Triton can use, and TRITON_INTERPRET unset")
    if pytest.main(["-q", "--noconftest", str(TESTS)]):
        sys.exit("error: the tests failed, so nothing was timed")
    root = Path(sys.argv[1]).resolve()
    paths = find_videos(root)
    figures: dict[str, object] = {"clips": len(paths)}
    with tempfile.TemporaryDirectory() as folder:
        parts = {
            "kernels": lambda: kernel_figures(real_snippets(root, CLIPS, LENGTH, WIDTH, HEIGHT)),
            "flow_stage": lambda: stage_figures(root, paths, Path(folder, "store")),
            "flow_command": lambda: command_figures(root, Path(folder, "flow")),
        }
        for name, measure in parts.items():
            figures[name] = measure()
            print(name, figures[name], "saved in", machine.save("tvl1_cuda", figures))


if __name__ == "__main__":
    main()
