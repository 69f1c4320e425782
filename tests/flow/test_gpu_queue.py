"""How clips reach a GPU, and what happens when it cannot be used. The driver is a mock."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks.tvl1_inputs import drifting_texture
from ncd.errors import NcdError
from ncd.flow import devices, resolve_device, tvl1, tvl1_stream
from ncd.flow.clip import flow_members
from ncd.flow.cpu.solver import solve
from ncd.flow.params import FlowParams
from ncd.video.sampling import DecodeParams, sample_snippets

transfer = pytest.importorskip("ncd.flow.cuda.transfer")
solver = pytest.importorskip("ncd.flow.cuda.solver")


class Launches(TorchDispatchMode):
    """Counts torch's operations that a GPU would run, and stands in for the driver that launches Triton's."""

    count = 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        self.count += not (operation.is_view or "empty" in operation.name())
        return operation(*arguments, **options or {})

    def launch(self, *arguments):
        self.count += 1


@pytest.fixture
def gpu(monkeypatch):
    """A GPU of its own for each test."""
    monkeypatch.setattr(transfer, "simulated", lambda: True)
    mock = transfer._Gpu("cuda:0")
    monkeypatch.setattr(transfer, "_gpu", lambda device: mock)
    monkeypatch.setattr(devices, "gpu_count", lambda: 2)
    monkeypatch.setattr(devices, "_driver_sees_gpu", lambda: True)
    monkeypatch.setattr(devices, "_launch_failure", devices._launch_failure.__wrapped__)
    monkeypatch.setattr(devices, "_best_device", devices._best_device.__wrapped__)
    mock.solve = lambda frames, pairs, settings: torch.from_numpy(solve(frames.numpy(), pairs, settings))
    return mock


@pytest.fixture
def proven(gpu, monkeypatch):
    monkeypatch.setattr(devices, "_launch_failure", lambda device: None)
    return gpu


def test_a_clip_costs_few_launches_even_if_it_comes_alone(proven, monkeypatch):
    launches = Launches()

    def counted(*arguments):
        with launches:
            return transfer._Gpu.solve(proven, *arguments).zero_()

    proven.solve = counted
    monkeypatch.setattr(solver, "_launch", launches.launch)
    sampling = sample_snippets(np.arange(75) / 25, DecodeParams())
    flow_members("a", sampling, drifting_texture(len(sampling.distinct_numbers()), 112, 149), FlowParams(), "cuda")
    # A launch for each pass of iterations would make it about a thousand.
    assert 5 < launches.count < 100


def test_the_jobs_of_many_threads_share_batches_and_keep_their_own_flow(proven, monkeypatch):
    clips = [drifting_texture(2 + seed % 3, 20, 24 + seed % 2, (0.2 * seed, 0.3), seed) for seed in range(8)]
    batches, solve_batch, submit = [], proven.solve, proven.queue.submit
    submitted = threading.Semaphore(0)

    def slow_at_first(frames, pairs, settings):
        assert batches or all(submitted.acquire(timeout=30) for _ in clips)
        batches.append(len(pairs))
        return solve_batch(frames, pairs, settings)

    proven.solve = slow_at_first
    monkeypatch.setattr(proven.queue, "submit", lambda *job: (submit(*job), submitted.release())[0])
    with ThreadPoolExecutor(len(clips)) as threads:
        flows = list(threads.map(lambda clip: tvl1(clip, "cuda"), clips))
    assert len(batches) <= 3  # the first, and then one for each frame size
    for clip, flow in zip(clips, flows, strict=True):
        np.testing.assert_array_equal(flow, tvl1(clip))


@pytest.mark.parametrize("cores", [1, 4, 16])
def test_all_threads_together_read_as_far_ahead_on_any_number_of_cores(proven, monkeypatch, cores):
    monkeypatch.setenv("NCD_WORKERS", str(cores))
    monkeypatch.setattr("ncd.flow.jobs.LARGE_JOB_PIXELS", 1)
    proven.batch_pixels = 16 * 8 * 8
    frames = iter(np.zeros((100, 8, 8), np.uint8))
    next(tvl1_stream(frames, "cuda", workers=1))
    pairs_read = 99 - len(list(frames))
    assert cores * pairs_read == 16 * transfer.BATCHES_UNDER_WAY


def test_devices_resolve_to_what_is_there(gpu, monkeypatch):
    names = ("auto", "cuda", "cuda:1", "cpu", "mps")
    assert [resolve_device(name) for name in names] == ["cuda:0", "cuda:0", "cuda:1", "cpu", "cpu"]
    with pytest.raises(NcdError, match="no device cuda:2"):
        resolve_device("cuda:2")
    monkeypatch.setattr(devices, "_driver_sees_gpu", lambda: False)
    assert resolve_device("auto") == "cpu"


def without_headers(*arguments):
    os.write(2, b"main.c:5:10: fatal error: Python.h: No such file or directory\ncompilation terminated.\n")
    raise RuntimeError("Command ['gcc', 'main.c'] returned non-zero exit status 1.")


def too_old(*arguments):
    raise RuntimeError("CUDA error: no kernel image is available\nFor debugging consider CUDA_LAUNCH_BLOCKING=1")


@pytest.mark.parametrize(
    ("fault", "reason"),
    [(without_headers, "Python.h: No such file or directory"), (too_old, "CUDA error: no kernel image is available")],
)
def test_a_gpu_that_cannot_launch_is_named_in_one_line(gpu, caplog, capfd, fault, reason):
    gpu.solve = fault
    assert resolve_device("auto") == "cpu"
    assert caplog.messages == [f"optical flow runs on the CPU, because it cannot on cuda:0: {reason}"]
    with pytest.raises(NcdError, match=f"cannot run on cuda: {reason}$"):
        resolve_device("cuda")
    assert "compilation" not in capfd.readouterr().err
