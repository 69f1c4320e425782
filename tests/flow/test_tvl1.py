"""What TV-L1 must compute, on every device. With no GPU, the CUDA kernels run in Triton's simulator."""

import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given, settings, strategies

from benchmarks.tvl1_inputs import (
    data_folder,
    drifting_texture,
    endpoint_difference,
    middlebury,
    opencv_tvl1,
    real_snippets,
)
from benchmarks.tvl1_torch import plain_tvl1
from ncd.flow import tvl1, tvl1_stream
from ncd.flow.devices import gpu_count
from ncd.flow.settings import Tvl1Settings

Flow = Callable[..., np.ndarray]

DEFAULTS = Tvl1Settings()
# Few warps keep rounding errors from growing, so tolerances can be tight, and keep the simulator quick.
BRIEF = Tvl1Settings(scales=1, warps=1, outer_iterations=1, inner_iterations=4)
TIGHT_PX = 2e-4

needs_opencv = pytest.mark.skipif(not hasattr(cv2, "optflow"), reason="needs OpenCV's contrib modules")
needs_gpu = pytest.mark.skipif(not gpu_count(), reason="too slow to simulate; needs a GPU")
on_hardware = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])


@pytest.fixture(scope="module", params=["cpu", "cuda"])
def flow_of(request: pytest.FixtureRequest) -> Iterator[Flow]:
    """`tvl1` on one device."""
    if request.param == "cpu" or gpu_count():
        yield partial(tvl1, device=request.param)
        return
    pytest.importorskip("triton", "3.8")  # the simulator of 3.6 cannot run loops under numpy 2.4
    # Triton chooses the simulator when it is imported, so that happens in a process of its own.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as simulator:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TRITON_INTERPRET", "1")
            simulator.submit(os.getpid).result()
        yield lambda frames, **options: simulator.submit(tvl1, frames, "cuda", **options).result()


@pytest.fixture
def data() -> Path:
    return data_folder() or pytest.skip("needs NCD_TEST_DATA")


def reference(frames: np.ndarray, options: Tvl1Settings) -> np.ndarray:
    grey = torch.from_numpy(frames).double()
    return plain_tvl1(grey[:-1], grey[1:], options).numpy()


def assert_close(flow: np.ndarray, expected: np.ndarray) -> None:
    np.testing.assert_allclose(flow, expected, rtol=0, atol=TIGHT_PX, equal_nan=False)


UNUSUAL = Tvl1Settings(tau=0.2, lambda_=0.05, theta=0.4, scales=3, scale_step=0.7, warps=1, epsilon=0.05, median=3)
CASES = {
    "two levels and warps": (21, 23, replace(BRIEF, scales=5, warps=2)),
    "tiles meet both ways": (67, 57, replace(BRIEF, inner_iterations=6, outer_iterations=2)),
    "exactly one tile": (64, 32, replace(BRIEF, inner_iterations=5, warps=2, median=1)),
    "runs until the stop test": (17, 19, Tvl1Settings(warps=1, inner_iterations=7)),
    "every setting changed": (24, 30, replace(UNUSUAL, inner_iterations=10)),
    "under 16 pixels": (3, 5, replace(BRIEF, warps=2)),
}


@needs_opencv
@pytest.mark.parametrize("case", CASES)
def test_the_reference_is_opencvs_algorithm(case: str) -> None:
    height, width, options = CASES[case]
    frames = drifting_texture(2, height, width)
    assert_close(reference(frames, options), opencv_tvl1(frames, options))


@pytest.mark.parametrize("case", CASES)
def test_every_pixel_matches_the_reference(flow_of: Flow, case: str) -> None:
    height, width, options = CASES[case]
    frames = drifting_texture(2, height, width)
    flow = flow_of(frames, settings=options)
    assert flow.dtype == np.float32
    assert_close(flow, reference(frames, options))


@settings(max_examples=6, derandomize=True, deadline=None)
@given(
    height=strategies.integers(1, 40),
    width=strategies.integers(1, 40),
    median=strategies.sampled_from([1, 3, 5]),
    seed=strategies.integers(0, 99),
)
def test_any_size_matches_the_reference(flow_of: Flow, height: int, width: int, median: int, seed: int) -> None:
    frames = drifting_texture(2, height, width, seed=seed)
    options = replace(BRIEF, outer_iterations=2, inner_iterations=2, median=median)
    assert_close(flow_of(frames, settings=options), reference(frames, options))


def test_each_pair_of_a_batch_stops_on_its_own(flow_of: Flow) -> None:
    speeds = (0.0, 0.05, 0.2, 0.5, 1.0)
    snippets = np.array([drifting_texture(2, 12, 14, (speed, 0), seed) for seed, speed in enumerate(speeds)])
    options = Tvl1Settings(warps=2, epsilon=0.03, outer_iterations=2, inner_iterations=6)
    expected = np.array([reference(snippet, options) for snippet in snippets])
    assert_close(flow_of(snippets, settings=options), expected)


def test_the_stop_test_counts_each_pixel_once_where_tiles_overlap(flow_of: Flow) -> None:
    frames = drifting_texture(2, 66, 35)
    second, third = (reference(frames, replace(BRIEF, inner_iterations=count)) for count in (2, 3))
    change = float(np.sqrt(np.square(third - second).sum(axis=-1).mean()))
    assert_close(flow_of(frames, settings=replace(BRIEF, epsilon=change * 1.001)), third)
    assert np.abs(flow_of(frames, settings=replace(BRIEF, epsilon=change * 0.999)) - third).max() > 0.01


def test_flat_frames_have_no_flow(flow_of: Flow) -> None:
    frames = np.array([np.full((9, 18), grey, np.uint8) for grey in (0, 0, 255, 40)])
    assert not flow_of(frames, settings=replace(BRIEF, warps=2)).any()


def test_flow_that_points_far_outside_the_frame_samples_zeros(flow_of: Flow) -> None:
    frames = np.array([np.full((9, 11), 250), np.add.outer(np.arange(9), -np.arange(11)) + 20], np.uint8)
    options = replace(BRIEF, lambda_=100, warps=2)
    expected = reference(frames, options)
    assert np.abs(expected).max() > 50
    np.testing.assert_allclose(flow_of(frames, settings=options), expected, rtol=1e-4)


def test_a_tensor_gives_a_tensor(flow_of: Flow) -> None:
    frames = drifting_texture(3, 10, 12)
    flow = flow_of(torch.from_numpy(frames), settings=BRIEF)
    assert isinstance(flow, torch.Tensor)
    assert_close(flow.numpy(), reference(frames, BRIEF))


@needs_gpu
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_a_tensor_on_the_gpu_stays_there(device: str) -> None:
    frames = drifting_texture(3, 40, 50)
    flow = tvl1(torch.from_numpy(frames).cuda(), device, settings=BRIEF)
    assert flow.is_cuda
    assert_close(flow.cpu().numpy(), reference(frames, BRIEF))


@on_hardware
def test_a_known_motion_is_found(device: str) -> None:
    flow = tvl1(drifting_texture(2, 90, 120, velocity=(2.5, -1.25)), device)
    assert np.abs(flow[0, 10:-10, 10:-10] - (2.5, -1.25)).mean() < 0.05


@on_hardware
@pytest.mark.parametrize("epsilon", [0.3, 0.1, 0.03, 0.01])
def test_large_frames_stop_at_the_right_iteration(device: str, epsilon: float) -> None:
    frames = drifting_texture(2, 131, 171)
    options = Tvl1Settings(scales=1, warps=2, epsilon=epsilon)
    assert_close(tvl1(frames, device, settings=options), reference(frames, options))


@on_hardware
@pytest.mark.parametrize("lambda_", [0.15, 0.2, 0.3])
def test_a_sudden_stop_is_not_overrun(device: str, lambda_: float) -> None:
    # On a ramp the flow grows at a steady pace and then halts, which earlier iterations do not foretell.
    ramp = np.tile(np.arange(1, 172, dtype=np.uint8), (131, 1))
    frames = np.array([ramp, ramp - 1])
    options = Tvl1Settings(lambda_=lambda_, scales=1, warps=1, epsilon=0.02)
    assert_close(tvl1(frames, device, settings=options), reference(frames, options))


@on_hardware
def test_threads_and_streams_give_the_same_bits(device: str) -> None:
    snippets = np.array([drifting_texture(4, 120, 170, (0.4 * seed, 0.5), seed) for seed in range(4)])
    expected = tvl1(snippets, device, workers=1)
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(partial(tvl1, device=device, workers=1), snippets)), expected)
    np.testing.assert_array_equal(tvl1(snippets, device, workers=3), expected)
    np.testing.assert_array_equal(list(tvl1_stream(snippets[1], device, workers=2)), expected[1])


@needs_gpu
def test_the_gpu_agrees_with_the_cpu_on_real_clips(data: Path) -> None:
    snippets = real_snippets(data / "ucf10", clips=10, length=3, width=340, height=256)
    assert endpoint_difference(tvl1(snippets, "cuda"), tvl1(snippets, "cpu")) <= 0.05


@needs_opencv
@on_hardware
@pytest.mark.parametrize(("name", "clips", "size"), [("ucf10", 4, (340, 256)), ("ixmas", 40, (48, 64))])
def test_real_clips_agree_with_opencv(data: Path, device: str, name: str, clips: int, size: tuple[int, int]) -> None:
    snippets = real_snippets(data / name, clips, 2, *size)
    assert endpoint_difference(tvl1(snippets, device), opencv_tvl1(snippets, DEFAULTS)) <= 0.02


@on_hardware
@pytest.mark.parametrize(("scene", "opencv_error_px"), [("RubberWhale", 0.1562), ("Venus", 0.3057)])
def test_middlebury_error_is_opencvs(data: Path, device: str, scene: str, opencv_error_px: float) -> None:
    frames, truth = middlebury(data / "middlebury" / scene)
    assert endpoint_difference(tvl1(frames, device)[0], truth) == pytest.approx(opencv_error_px, rel=0.02)
