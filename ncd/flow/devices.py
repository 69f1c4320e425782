"""Where the flow is computed."""

import ctypes
import logging
import os
import re
import sys
import tempfile
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import IO

import numpy as np

from ncd.core.parallel import map_stream
from ncd.errors import NcdError
from ncd.flow.cuda import simulated
from ncd.flow.jobs import Job
from ncd.flow.settings import Tvl1Settings

logger = logging.getLogger(__name__)

_proving = threading.Lock()


def resolve_device(name: str) -> str:
    """Turn "cpu", "auto", "mps", "cuda" or "cuda:N" into "cpu" or the "cuda:N" of a GPU that has run the kernels."""
    name = str(name)  # a torch.device will do too
    if name in ("cpu", "mps"):  # Triton has no kernels for Apple's GPUs
        return "cpu"
    if name == "auto":
        with _proving:
            return _best_device()
    match = re.fullmatch(r"cuda(?::([0-9]+))?", name)
    if not match:
        raise NcdError(f"the device must be cpu, cuda, cuda:N, mps or auto, not {name!r}")
    index = int(match[1] or 0)
    if not simulated():
        if index >= gpu_count():
            raise NcdError(f"there is no device {name}: torch and Triton can use {gpu_count()} GPUs here")
        with _proving:
            if failure := _launch_failure(f"cuda:{index}"):
                raise NcdError(f"optical flow cannot run on {name}: {failure}")
    return f"cuda:{index}"


def solve_jobs(
    jobs: Iterable[Job], settings: Tvl1Settings, device: str, workers: int
) -> Generator[np.ndarray, None, None]:
    """Each job's flow `[P, H, W, 2]`, in order. The jobs are read only a little ahead.

    `workers` is the caller's share of the machine: its threads on the CPU, and its part of a GPU's queue.
    """
    if device != "cpu":
        from ncd.flow.cuda.transfer import solve_queued

        yield from solve_queued(jobs, settings, device, workers)
        return
    from ncd.flow.cpu.solver import solve

    if workers == 1:
        yield from (solve(*job, settings) for job in jobs)
    else:
        yield from map_stream(lambda job: solve(job.frames, job.pairs, settings), jobs, workers, ahead_per_thread=4)


@cache
def gpu_count() -> int:
    """How many GPUs the kernels can run on. The driver is asked first, because importing torch is slow."""
    if not _driver_sees_gpu() or not find_spec("torch") or not find_spec("triton"):
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


@cache
def _best_device() -> str:
    if not _driver_sees_gpu():
        return "cpu"
    if failure := _launch_failure("cuda:0"):
        logger.warning("optical flow runs on the CPU, because it cannot on cuda:0: %s", failure)
    return "cpu" if failure else "cuda:0"


@cache
def _launch_failure(device: str) -> str | None:
    """Why one tiny pair cannot be solved. Triton needs a C compiler and Python.h, and torch leaves out old cards."""
    job = Job(np.zeros((2, 32, 32), np.uint8), np.array([[0, 1]]))
    with _holding_stderr() as remarks:
        try:
            list(solve_jobs([job], Tvl1Settings(), device, workers=1))
        # Which error it is depends on the build, the driver and the step that fails.
        except Exception as error:
            remarks.seek(0)
            from_compiler = re.search(r"error: (.+)", remarks.read().decode(errors="replace"))
            remarks.truncate(0)
            return from_compiler[1] if from_compiler else str(error).strip().partition("\n")[0] or repr(error)
    return None


@contextmanager
def _holding_stderr() -> Iterator[IO[bytes]]:
    """Standard error goes to a file and is printed afterwards, since the C compiler writes past Python."""
    with tempfile.TemporaryFile(buffering=0) as held, os.fdopen(os.dup(2), "wb") as stderr:
        os.dup2(held.fileno(), 2)
        try:
            yield held
        finally:
            os.dup2(stderr.fileno(), 2)
            held.seek(0)
            stderr.write(held.read())


def _driver_sees_gpu() -> bool:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return bool(driver.cuInit(0) == 0)
