"""Getting batches to a GPU and back while it works on others."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from queue import LifoQueue

import numpy as np
import torch
from torch import Tensor

from ncd.flow.cuda.solver import CudaSolver
from ncd.flow.devices import simulated
from ncd.flow.pyramid import coarse_to_fine
from ncd.flow.settings import Tvl1Settings

# While one batch is down to its slowest pairs, or is being copied, another fills the GPU.
STREAMS = 2
# One more thread than streams, to copy between pinned and ordinary memory meanwhile.
THREADS = STREAMS + 1
# 256 pairs of 340×256: enough work per launch that Python keeps ahead of a large GPU.
BATCH_PIXELS = 256 * 340 * 256
BATCH_PAIRS = 4096
# A generous count of the working memory, and the share of the GPU's that one batch may take.
BYTES_PER_PIXEL, MEMORY_SHARE = 160, 1 / 8

_creating_streams = threading.Lock()


def batch_pairs(device: str, frame_pixels: int) -> int:
    """How many pairs to solve at once."""
    pixels = BATCH_PIXELS
    if not simulated():
        memory = torch.cuda.get_device_properties(device).total_memory
        pixels = min(pixels, int(memory * MEMORY_SHARE / BYTES_PER_PIXEL))
    return max(1, min(pixels // frame_pixels, BATCH_PAIRS))


def solve(
    frames: np.ndarray | Tensor,
    pairs: np.ndarray,
    out: np.ndarray | Tensor,
    settings: Tvl1Settings,
    device: str,
) -> None:
    """Fill `out` `[P, H, W, 2]` with the flow between the `pairs` `[P, 2]` of uint8 `frames` `[N, H, W]`.

    Arrays go through pinned memory and a stream of their own. Tensors, already on a GPU, use the current one.
    """
    if isinstance(frames, Tensor) and isinstance(out, Tensor):
        with torch.cuda.device(device):
            out.copy_(_flow(frames.to(device), pairs, settings))
        return
    pinned_frames = torch.empty(frames.shape, dtype=torch.uint8, pin_memory=not simulated())
    pinned_flow = torch.empty(out.shape, dtype=torch.float32, pin_memory=not simulated())
    pinned_frames.numpy()[...] = frames
    with _own_stream(device) as place:
        flow = _flow(pinned_frames.to(place, non_blocking=True), pairs, settings)
        pinned_flow.copy_(flow.contiguous(), non_blocking=True)
        del flow  # so that the stream's next user can have the memory
    np.copyto(np.asarray(out), pinned_flow.numpy())


def _flow(frames: Tensor, pairs: np.ndarray, settings: Tvl1Settings) -> Tensor:
    processors = 1 if simulated() else torch.cuda.get_device_properties(frames.device).multi_processor_count
    solver = CudaSolver(pairs, settings, frames.device, processors)
    flow = coarse_to_fine(solver, frames.float(), (frames.shape[1], frames.shape[2]), settings)
    return flow.unflatten(0, (len(pairs), 2)).permute(0, 2, 3, 1)


@contextmanager
def _own_stream(device: str) -> Iterator[str]:
    """Borrow one of the device's streams and wait for it at the end. Yields where tensors belong.

    torch keeps freed memory per stream, so a fixed few also bound the memory, however many threads call.
    """
    if simulated():
        yield "cpu"
        return
    with _creating_streams:
        streams = _streams(device)
    stream = streams.get()
    try:
        with torch.cuda.device(device), torch.cuda.stream(stream):
            yield device
        stream.synchronize()
    finally:
        streams.put(stream)


@cache
def _streams(device: str) -> LifoQueue[torch.cuda.Stream]:
    streams: LifoQueue[torch.cuda.Stream] = LifoQueue()
    for _ in range(STREAMS):
        streams.put(torch.cuda.Stream(device))
    return streams
