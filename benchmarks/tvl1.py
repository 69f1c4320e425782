"""TV-L1 on the CPU against OpenCV's: `NCD_TEST_DATA=... python -m benchmarks.tvl1`, on a quiet machine."""

import json
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from benchmarks import machine
from benchmarks.tvl1_inputs import (
    MIDDLEBURY,
    data_folder,
    endpoint_difference,
    middlebury,
    opencv_tvl1,
    real_snippets,
)
from ncd.flow import tvl1, tvl1_stream
from ncd.flow.settings import Tvl1Settings

SETTINGS = Tvl1Settings()
# TV-L1 amplifies rounding errors. OpenCV's distance from itself after this nudge shows by how much.
NUDGED = replace(SETTINGS, lambda_=SETTINGS.lambda_ * (1 + 1e-6))


def median_seconds(
    work: Callable[[], object], repeats: int = 5, clock: Callable[[], float] = time.perf_counter
) -> float:
    seconds = []
    for _ in range(repeats):
        start = clock()
        work()
        seconds.append(clock() - start)
    return float(np.median(seconds))


def against_opencv(snippets: np.ndarray) -> dict[str, float]:
    """Speed on one and two cores, and agreement, for uint8 `[B, T, H, W]`."""
    pairs = len(snippets) * (snippets.shape[1] - 1)
    flow, fields, opencv_seconds, seconds = tvl1(snippets, workers=1), [], 0.0, 0.0
    # In turns and in CPU time, so that other work on the machine weighs on both alike.
    for snippet in snippets:
        start = time.process_time()
        fields.append(opencv_tvl1(snippet, SETTINGS))
        opencv_seconds += time.process_time() - start
        seconds += median_seconds(partial(tvl1, snippet, workers=1), 3, time.process_time)
    expected = np.array(fields)
    # Repeated, so that the last pair, which leaves one core idle, counts for little.
    longer = np.concatenate([snippets] * 3)
    one_core, two_cores = (median_seconds(partial(tvl1, longer, workers=count), 1) for count in (1, 2))
    return {
        "pairs": pairs,
        "opencv_ms_per_pair": round(1000 * opencv_seconds / pairs, 2),
        "ms_per_pair": round(1000 * seconds / pairs, 3),
        "times_opencv": round(opencv_seconds / seconds, 1),
        "two_cores_times_one": round(one_core / two_cores, 2),
        "difference_px": round(endpoint_difference(flow, expected), 4),
        "opencv_from_itself_px": round(endpoint_difference(opencv_tvl1(snippets, NUDGED), expected), 4),
    }


def against_truth(scene: Path) -> dict[str, float]:
    """Mean endpoint error on one Middlebury scene."""
    frames, truth = middlebury(scene)
    ours = endpoint_difference(tvl1(frames)[0], truth)
    theirs = endpoint_difference(opencv_tvl1(frames, SETTINGS)[0], truth)
    return {"error_px": round(ours, 4), "opencv_error_px": round(theirs, 4), "ratio": round(ours / theirs, 4)}


def start_up() -> dict[str, float]:
    """Seconds from starting Python to the first flow, beginning with an empty compiler cache."""
    with tempfile.TemporaryDirectory() as cache:

        def process_seconds(height: int, width: int) -> float:
            code = f"import numpy, ncd.flow; ncd.flow.tvl1(numpy.zeros((2, {height}, {width}), 'uint8'))"
            command, environment = [sys.executable, "-c", code], os.environ | {"NUMBA_CACHE_DIR": cache}
            return round(median_seconds(lambda: subprocess.run(command, env=environment, check=True), 1), 2)

        return {
            "first_process_s": process_seconds(256, 340),
            "second_process_s": process_seconds(256, 340),
            "new_frame_size_s": process_seconds(241, 321),
        }


def peak_megabytes(snippet: np.ndarray, length: int) -> float:
    """Peak allocation while streaming `length` frames on two cores. The kernels allocate nothing."""
    tracemalloc.start()
    deque(tvl1_stream(islice(cycle([*snippet, *snippet[-2:0:-1]]), length), workers=2), maxlen=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return round(peak / 1e6, 1)


def main() -> None:
    data = data_folder() or sys.exit("error: set NCD_TEST_DATA to the folder with ucf10, jhmdb, ixmas and middlebury")
    cv2.setNumThreads(1)
    ucf = real_snippets(data / "ucf10", clips=10, length=3, width=340, height=256)
    figures = {
        "340x256": against_opencv(ucf),
        "149x112": against_opencv(real_snippets(data / "jhmdb", clips=10, length=5, width=149, height=112)),
        "48x64": against_opencv(real_snippets(data / "ixmas", clips=20, length=9, width=48, height=64)),
        "1280x720": against_opencv(real_snippets(data / "ucf10", clips=2, length=2, width=1280, height=720)),
        "middlebury": {name: against_truth(data / "middlebury" / name) for name in MIDDLEBURY},
        "start_up": start_up(),
        "peak_mb": {f"{length}_frames": peak_megabytes(ucf[0], length) for length in (50, 500)},
    }
    print(json.dumps(figures, indent=2))
    print("saved", machine.save("tvl1", figures))


if __name__ == "__main__":
    main()
