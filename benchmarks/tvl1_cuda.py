"""Check the CUDA kernels on a GPU, then time them: `python -m benchmarks.tvl1_cuda`.

The frames are real clips when `NCD_TEST_DATA` is set. Otherwise they are a drifting texture, whose
iteration counts are not those of real video.
"""

import json
import sys
from collections import deque
from pathlib import Path

import numpy as np
import pytest
import torch

from benchmarks import machine
from benchmarks.tvl1 import SETTINGS, median_seconds
from benchmarks.tvl1_inputs import data_folder, drifting_texture, endpoint_difference, real_snippets
from benchmarks.tvl1_torch import plain_tvl1
from ncd.flow import tvl1, tvl1_stream
from ncd.flow.devices import gpu_count, simulated

CLIPS, LENGTH, WIDTH, HEIGHT = 64, 33, 340, 256
TESTS = Path(__file__).parent.parent / "tests" / "flow" / "test_tvl1.py"


def measure(snippets: np.ndarray, device: str, peer_device: str) -> dict[str, float]:
    """Pairs a second from host frames `[B, T, H, W]` to host flow, and the distance from the CPU's result."""
    pairs = len(snippets) * (snippets.shape[1] - 1)
    flow = tvl1(snippets, device)
    rate = pairs / median_seconds(lambda: tvl1(snippets, device))
    # Forwards and backwards, to make a long video without cuts.
    videos = [[*snippet, *snippet[-2:0:-1]] * 16 for snippet in snippets[:: max(1, len(snippets) // 4)]]
    streamed = median_seconds(lambda: [deque(tvl1_stream(video, device), maxlen=0) for video in videos], 1)

    # Two pairs of every clip are a batch large enough to fill the GPU.
    sample = torch.from_numpy(snippets[:, :3])

    def peer() -> np.ndarray:
        frames = sample.to(peer_device).float()
        return plain_tvl1(frames[:, :-1].flatten(0, 1), frames[:, 1:].flatten(0, 1), SETTINGS).cpu().numpy()

    peer_rate = len(peer()) / median_seconds(peer, repeats=3)
    return {
        "pairs_per_s": round(rate, 1),
        "streamed_pairs_per_s": round(sum(len(video) - 1 for video in videos) / streamed, 1),
        "plain_torch_pairs_per_s": round(peer_rate, 1),
        "times_plain_torch": round(rate / peer_rate, 1),
        "difference_from_cpu_px": round(endpoint_difference(flow[:, :2], tvl1(snippets[:, :3], "cpu")), 4),
    }


def main() -> None:
    if simulated() or not gpu_count():
        sys.exit("error: this needs an NVIDIA GPU that torch and Triton can use, and TRITON_INTERPRET unset")
    if pytest.main(["-q", "--noconftest", str(TESTS)]):
        sys.exit("error: the tests failed, so nothing was timed")
    if data := data_folder():
        snippets = real_snippets(data / "ucf10", CLIPS, LENGTH, WIDTH, HEIGHT)
    else:
        snippets = np.array([drifting_texture(LENGTH, HEIGHT, WIDTH, seed=seed) for seed in range(CLIPS)])
    figures = {"frames": "ucf10" if data else "drifting texture", **measure(snippets, "cuda", "cuda")}
    print(json.dumps(figures, indent=2))
    print("saved", machine.save("tvl1_cuda", figures))


if __name__ == "__main__":
    main()
