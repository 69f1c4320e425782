"""TV-L1 for arrays, tensors and streams: checks the input, cuts it into batches and spreads them out."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np

from ncd.core import machine
from ncd.core.parallel import map_stream
from ncd.errors import NcdError
from ncd.flow.devices import resolve_device
from ncd.flow.settings import Tvl1Settings

if TYPE_CHECKING:
    from torch import Tensor

# Enough work to hide the cost of a call, and little enough to share evenly and to stay in the cache.
CPU_BATCH_PIXELS = 50_000


class _Plan(NamedTuple):
    """`solve(frames [N, H, W], pairs [P, 2], out [P, H, W, 2])`, and how to keep its device busy."""

    solve: Callable[[Any, np.ndarray, Any], None]
    batch_pairs: int
    threads: int


@overload
def tvl1(
    frames: np.ndarray, device: str = ..., *, settings: Tvl1Settings | None = ..., workers: int | None = ...
) -> np.ndarray: ...
@overload
def tvl1(
    frames: "Tensor", device: str = ..., *, settings: Tvl1Settings | None = ..., workers: int | None = ...
) -> "Tensor": ...
def tvl1(frames: Any, device: str = "cpu", *, settings: Tvl1Settings | None = None, workers: int | None = None) -> Any:
    """TV-L1 optical flow from each frame to the next. Several threads may call this at once.

    Args:
        frames: uint8 grey `[T, H, W]`, or `[B, T, H, W]` for independent snippets; an array or a tensor.
        device: "cpu", "cuda", "cuda:N", or "auto" for a GPU when there is one.
        settings: OpenCV's defaults when left out.
        workers: CPU threads; `NCD_WORKERS` or all cores when left out. The result does not depend on it.

    Returns:
        float32 `[T-1, H, W, 2]` or `[B, T-1, H, W, 2]`: rightward and downward motion in pixels.
        A tensor gives a tensor, on the device that holds `frames`.
    """
    _check_frames(frames, (3, 4), "[T, H, W] or [B, T, H, W]")
    device = resolve_device(device)
    *snippets, length, height, width = frames.shape
    plan = _plan(device, height * width, settings, workers)
    stack = frames.reshape(-1, height, width)
    firsts = np.arange(len(stack)).reshape(-1, length)[:, :-1].ravel()
    flow_shape = (len(firsts), height, width, 2)
    if _is_tensor(frames) and frames.is_cuda and device != "cpu":
        flow = frames.new_empty(flow_shape, dtype=sys.modules["torch"].float32)
    else:
        stack, flow = _on_host(stack), np.empty(flow_shape, np.float32)

    def solve_batch(start: int) -> None:
        batch = slice(start, start + plan.batch_pairs)
        used, pairs = np.unique(firsts[batch, None] + (0, 1), return_inverse=True)
        plan.solve(stack[used], pairs.reshape(-1, 2), flow[batch])

    starts = range(0, len(firsts), plan.batch_pairs)
    # Frames on a GPU need no copies to hide, and must stay on the calling thread's CUDA stream.
    if min(plan.threads, len(starts)) <= 1 or _is_tensor(stack):
        for start in starts:
            solve_batch(start)
    else:
        deque(map_stream(solve_batch, starts, plan.threads, ahead_per_thread=8), maxlen=0)
    flow = flow.reshape(*snippets, length - 1, height, width, 2)
    return sys.modules["torch"].as_tensor(flow, device=frames.device) if _is_tensor(frames) else flow


def tvl1_stream(
    frames: Iterable[np.ndarray],
    device: str = "cpu",
    *,
    settings: Tvl1Settings | None = None,
    workers: int | None = None,
    step: int = 1,
) -> Iterator[np.ndarray]:
    """Yield the float32 flow `[H, W, 2]` from each uint8 frame `[H, W]` to the one `step` frames later.

    Only a few batches are held, however long the video. They are computed in other threads while this one
    reads frames and uses flows. The other arguments and the results are those of `tvl1`.
    """
    if step < 1:
        raise NcdError(f"the step between frames must be 1 or more, not {step}")
    device = resolve_device(device)
    checked = _checked_copies(frames)
    first = next(checked, None)
    if first is None:
        return
    plan = _plan(device, first.size, settings, workers)

    def solve_window(window: list[np.ndarray]) -> np.ndarray:
        firsts = np.arange(len(window) - step)
        flow = np.empty((len(firsts), *first.shape, 2), np.float32)
        plan.solve(np.stack(window), firsts[:, None] + (0, step), flow)
        return flow

    windows = _overlapping_windows(chain([first], checked), plan.batch_pairs + step, overlap=step)
    for flows in map_stream(solve_window, windows, plan.threads, ahead_per_thread=4 if device == "cpu" else 1):
        yield from flows


def _plan(device: str, frame_pixels: int, settings: Tvl1Settings | None, workers: int | None) -> _Plan:
    if workers is not None and workers < 1:
        raise NcdError(f"workers must be 1 or more, not {workers}")
    settings = settings or Tvl1Settings()
    if not isinstance(settings, Tvl1Settings):
        raise NcdError(f"settings must be a Tvl1Settings, not {type(settings).__name__}")
    if device == "cpu":
        from ncd.flow.cpu.solver import solve

        batch_pairs = max(1, CPU_BATCH_PIXELS // frame_pixels)
        return _Plan(partial(solve, settings=settings), batch_pairs, workers or machine.workers())
    from ncd.flow.cuda import transfer

    on_device = partial(transfer.solve, settings=settings, device=device)
    return _Plan(on_device, transfer.batch_pairs(device, frame_pixels), transfer.THREADS)


def _overlapping_windows(frames: Iterator[np.ndarray], length: int, overlap: int) -> Iterator[list[np.ndarray]]:
    window = list(islice(frames, length))
    while len(window) > overlap:
        yield window
        window = window[-overlap:] + list(islice(frames, length - overlap))


def _checked_copies(frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Copies, because a decoder may write every frame into the same buffer."""
    shape = None
    for index, frame in enumerate(frames):
        _check_frames(frame, (2,), "[H, W]")
        shape = shape or tuple(frame.shape)
        if frame.shape != shape:
            raise NcdError(f"frame {index} has shape {tuple(frame.shape)}, but the first has {shape}")
        yield _on_host(frame).copy()


def _check_frames(frames: Any, dimensions: tuple[int, ...], layout: str) -> None:
    if not isinstance(frames, np.ndarray) and not _is_tensor(frames):
        raise NcdError(f"frames must be a numpy array or a torch tensor, not {type(frames).__name__}")
    if str(frames.dtype) not in ("uint8", "torch.uint8"):
        raise NcdError(f"frames must be uint8, from 0 to 255, not {frames.dtype}")
    shape = tuple(frames.shape)
    if len(shape) not in dimensions or 0 in shape[-3:]:
        raise NcdError(f"frames must be grey, shaped {layout} and not empty, but have shape {shape}")
    # [T, H, W, 3] would otherwise pass for snippets of frames three pixels wide.
    if len(shape) == 4 and shape[-1] == 3:
        raise NcdError(f"frames must be grey, but shape {shape} looks like colour")


def _is_tensor(value: Any) -> bool:
    """Nobody can hold a tensor without having imported torch, so this need not import it."""
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def _on_host(frames: Any) -> np.ndarray:
    return frames.cpu().numpy() if _is_tensor(frames) else frames
