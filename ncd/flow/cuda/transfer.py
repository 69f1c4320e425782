"""Getting jobs to a GPU and back. All threads share one queue for each GPU, which joins their jobs into batches."""

import threading
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Future
from functools import cache

import numpy as np
import torch
from torch import Tensor

from ncd.core import machine
from ncd.core.device_queue import DeviceQueue
from ncd.flow.cuda import simulated
from ncd.flow.cuda.solver import PROGRAMS_PER_PROCESSOR, CudaSolver
from ncd.flow.jobs import Job, used_frames
from ncd.flow.pyramid import coarse_to_fine
from ncd.flow.settings import Tvl1Settings

# 512 pairs of 340×256: enough that the slowest pair, which finishes alone, costs a large GPU little.
BATCH_PIXELS = 512 * 340 * 256
# A generous count of the working memory, and the share of the GPU's that one batch may take.
BYTES_PER_PIXEL, MEMORY_SHARE = 160, 1 / 8
# While one batch is solved the next waits, and the one before is copied back.
BATCHES_UNDER_WAY = 2

_opening = threading.Lock()


def solve_queued(
    jobs: Iterable[Job], settings: Tvl1Settings, device: str, workers: int
) -> Generator[np.ndarray, None, None]:
    """Each job's flow, in order. It waits on the GPU until it is asked for.

    A caller works ahead by its share of the cores, so all of them together hold the same however many there are.
    """
    with _opening:
        gpu = _gpu(device)
    room = BATCHES_UNDER_WAY * gpu.batch_pixels * min(workers / machine.workers(), 1)
    pending: deque[tuple[Future[Tensor], int]] = deque()
    try:
        for job in jobs:
            pixels = len(job.pairs) * job.frames[0].size
            pending.append((gpu.queue.submit((job, settings), pixels, (job.frames.shape[1:], settings)), pixels))
            room -= pixels
            while pending and room <= 0:
                room += pending[0][1]
                yield pending.popleft()[0].result().cpu().numpy()
        while pending:
            yield pending.popleft()[0].result().cpu().numpy()
    finally:
        for future, _ in pending:
            future.cancel()


def solve_tensor(frames: Tensor, pairs: np.ndarray, settings: Tvl1Settings, device: str) -> Tensor:
    """For `frames` that are on a GPU already. They skip the queue, and stay on the caller's CUDA stream."""
    flow = frames.new_empty((len(pairs), *frames.shape[1:], 2), dtype=torch.float32)
    with _opening:
        gpu = _gpu(device)
    count = max(1, gpu.batch_pixels // (frames.shape[1] * frames.shape[2]))
    with torch.cuda.device(device):
        for start in range(0, len(pairs), count):
            used, places = used_frames(pairs[start : start + count])
            flow[start : start + count] = gpu.solve(frames[used].to(device), places, settings)
    return flow


class _Gpu:
    def __init__(self, device: str) -> None:
        # The simulator runs programs one after another, so a second would never reach the barrier.
        self.place, self.programs, self.batch_pixels, self.stream = torch.device("cpu"), 1, BATCH_PIXELS, None
        if not simulated():
            card = torch.cuda.get_device_properties(device)
            self.place, self.programs = torch.device(device), PROGRAMS_PER_PROCESSOR * card.multi_processor_count
            self.batch_pixels = min(BATCH_PIXELS, int(card.total_memory * MEMORY_SHARE / BYTES_PER_PIXEL))
            # A stream of its own, so that other threads' copies need not wait for the batch.
            self.stream = torch.cuda.Stream(device)
        self.queue: DeviceQueue[tuple[Job, Tvl1Settings], Tensor] = DeviceQueue(self._run, self.batch_pixels)

    def solve(self, frames: Tensor, pairs: np.ndarray, settings: Tvl1Settings) -> Tensor:
        """A view `[P, H, W, 2]`."""
        solver = CudaSolver(pairs, settings, self.place, self.programs)
        flow = coarse_to_fine(solver, frames.float().contiguous(), (frames.shape[1], frames.shape[2]), settings)
        return flow.unflatten(0, (len(pairs), 2)).permute(0, 2, 3, 1)

    def _run(self, batch: Sequence[tuple[Job, Tvl1Settings]]) -> Sequence[Tensor]:
        jobs, settings = [job for job, _ in batch], batch[0][1]
        starts = np.cumsum([0, *(len(job.frames) for job in jobs)])
        pairs = np.concatenate([job.pairs + start for job, start in zip(jobs, starts, strict=False)])
        frames = torch.from_numpy(np.concatenate([job.frames for job in jobs]))
        if self.stream:  # both last for the queue's thread
            torch.cuda.set_device(self.place)
            torch.cuda.set_stream(self.stream)
        flow = self.solve(frames.to(self.place), pairs, settings).contiguous()
        if self.stream:
            self.stream.synchronize()
        return flow.split([len(job.pairs) for job in jobs])


_gpu = cache(_Gpu)
