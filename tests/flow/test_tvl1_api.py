"""TV-L1's interface: shapes, streams, bad input, and what it loads."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from hypothesis import given, settings, strategies

from benchmarks.tvl1_inputs import drifting_texture
from ncd.errors import NcdError
from ncd.flow import tvl1, tvl1_stream
from ncd.flow.settings import Tvl1Settings

BRIEF = Tvl1Settings(scales=2, warps=1, outer_iterations=2, inner_iterations=9)


def run_python(code: str, **environment: str) -> str:
    command, root = [sys.executable, "-c", code], Path(__file__).parents[2]
    return subprocess.check_output(command, env=os.environ | environment, cwd=root, text=True)


@pytest.mark.parametrize("shape", [(1, 8, 9), (2, 1, 8, 9), (0, 4, 8, 9)])
def test_no_pairs_give_no_flow(shape: tuple[int, ...]) -> None:
    assert tvl1(np.zeros(shape, np.uint8)).shape == (*shape[:-3], shape[-3] - 1, 8, 9, 2)


def test_strided_read_only_frames_are_read_as_they_are() -> None:
    view = drifting_texture(6, 40, 30)[::2, ::-1].transpose(0, 2, 1)
    view.flags.writeable = False
    np.testing.assert_array_equal(tvl1(view), tvl1(view.copy()))


def test_leftovers_in_memory_do_not_reach_the_result(monkeypatch: pytest.MonkeyPatch) -> None:
    from ncd.flow.cpu import layout

    frames, allocate = drifting_texture(3, 141, 163), layout.allocate
    results = []
    for leftover in (0.0, np.nan):
        monkeypatch.setattr(layout, "allocate", lambda *size, fill=leftover: np.full_like(allocate(*size), fill))
        results.append(tvl1(frames, workers=1))
    assert np.array_equal(results[0], results[1])


@settings(max_examples=15, derandomize=True, deadline=None)
@given(length=strategies.integers(0, 14), step=strategies.integers(1, 6), workers=strategies.integers(1, 3))
def test_a_stream_pairs_each_frame_with_a_later_one(length: int, step: int, workers: int) -> None:
    frames = drifting_texture(length, 100, 120)
    expected = [tvl1(frames[[first, first + step]], settings=BRIEF)[0] for first in range(length - step)]
    np.testing.assert_array_equal(list(tvl1_stream(frames, settings=BRIEF, workers=workers, step=step)), expected)


def test_a_stream_reads_only_a_little_ahead_and_may_reuse_its_buffer() -> None:
    frames, read = drifting_texture(2, 200, 260), []

    def long_video() -> Iterator[np.ndarray]:
        buffer = np.empty_like(frames[0])
        for index in range(200):
            read.append(index)
            buffer[:] = frames[index % 2]
            yield buffer

    flows = tvl1_stream(long_video(), settings=BRIEF, workers=2)
    np.testing.assert_array_equal(next(flows), tvl1(frames, settings=BRIEF)[0])
    assert 2 < len(read) < 20


@pytest.mark.parametrize(
    ("frames", "options", "cause"),
    [
        ([[[0]]], {}, "not list"),
        (np.zeros((2, 8, 8), np.float32), {}, "must be uint8"),
        (np.zeros((8, 8), np.uint8), {}, r"shape \(8, 8\)"),
        (np.zeros((0, 8, 8), np.uint8), {}, "not empty"),
        (np.zeros((2, 8, 0), np.uint8), {}, "not empty"),
        (np.zeros((2, 8, 8, 3), np.uint8), {}, "looks like colour"),
        (np.zeros((2, 8, 8), np.uint8), {"workers": 0}, "workers"),
        (np.zeros((2, 8, 8), np.uint8), {"settings": {"warps": 1}}, "not dict"),
        (np.zeros((2, 8, 8), np.uint8), {"device": "gpu"}, "not 'gpu'"),
    ],
)
def test_bad_input_is_named(frames: Any, options: dict[str, Any], cause: str) -> None:
    with pytest.raises(NcdError, match=cause):
        tvl1(frames, **options)


def test_bad_streams_are_named() -> None:
    with pytest.raises(NcdError, match=r"frame 1 has shape \(8, 9\)"):
        list(tvl1_stream([np.zeros((8, 8), np.uint8), np.zeros((8, 9), np.uint8)]))
    with pytest.raises(NcdError, match="step"):
        list(tvl1_stream([], step=0))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("median", 7),
        ("warps", 0),
        ("warps", True),
        ("scales", 2.5),
        ("scale_step", 1),
        ("theta", 0),
        ("epsilon", -1),
        ("tau", np.inf),
    ],
)
def test_bad_settings_are_named(name: str, value: Any) -> None:
    with pytest.raises(NcdError, match=f"{name} must be"):
        Tvl1Settings(**{name: value})


def test_heavy_packages_load_only_when_needed_and_nothing_is_compiled_twice() -> None:
    tvl1(drifting_texture(2, 30, 30))
    code = """
import sys, numpy, ncd.flow
def loaded(): return sorted({"numba", "torch", "cv2", "pydantic"} & set(sys.modules))
print(loaded())
ncd.flow.tvl1(numpy.zeros((2, 37, 51), "uint8"), "auto")
print(loaded())
from ncd.flow.cpu.refine import refine
print(len(refine.stats.cache_hits), len(refine.stats.cache_misses))
"""
    assert run_python(code, CUDA_VISIBLE_DEVICES="").splitlines() == ["[]", "['numba']", "1 0"]


def test_a_cpu_without_wide_vectors_gives_the_same_flow(tmp_path: Path) -> None:
    frames = drifting_texture(2, 141, 163)
    np.save(tmp_path / "frames.npy", frames)
    code = f"""
import numpy, ncd.flow
from ncd.flow.settings import Tvl1Settings
flow = ncd.flow.tvl1(numpy.load({str(tmp_path / "frames.npy")!r}), settings={BRIEF!r})
numpy.save({str(tmp_path / "flow.npy")!r}, flow)
from ncd.flow.cpu.vectors import LANES
print(LANES)
"""
    assert run_python(code, NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=str(tmp_path)).strip() == "8"
    np.testing.assert_allclose(np.load(tmp_path / "flow.npy"), tvl1(frames, settings=BRIEF), atol=2e-4)
