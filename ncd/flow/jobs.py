"""Keeping a device busy with a stream of frame pairs."""

from collections.abc import Generator, Iterable
from typing import NamedTuple

import numpy as np

from ncd.core.parallel import map_stream
from ncd.flow.settings import Tvl1Settings

# Enough work to hide the cost of a call, and little enough to share evenly between cores.
SMALL_JOB_PIXELS = 50_000
# For jobs that a GPU joins into batches, or that one core takes alone. Their flow is 8 MB.
LARGE_JOB_PIXELS = 1_000_000


class Job(NamedTuple):
    frames: np.ndarray  # uint8 [N, H, W]
    pairs: np.ndarray  # [P, 2]: the places in `frames` of each pair's first and second


def pairs_per_job(frame_pixels: int, is_large: bool) -> int:
    return max(1, (LARGE_JOB_PIXELS if is_large else SMALL_JOB_PIXELS) // frame_pixels)


def used_frames(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The frames that the `pairs` name, and the pairs as places among those."""
    used, places = np.unique(pairs, return_inverse=True)
    return used, places.reshape(-1, 2)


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
