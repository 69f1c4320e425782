"""TV-L1 for arrays, tensors and streams: checks the input and cuts it into jobs."""

import math
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from ncd.core import machine
from ncd.errors import NcdError
from ncd.flow.devices import resolve_device, solve_jobs
from ncd.flow.jobs import Job, pairs_per_job, used_frames
from ncd.flow.settings import Tvl1Settings

if TYPE_CHECKING:
    from torch import Tensor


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
        device: "cpu", "cuda", "cuda:N", or "auto" for a GPU when there is one that works.
        settings: OpenCV's defaults when left out.
        workers: CPU threads; `NCD_WORKERS` or all cores when left out. The result does not depend on it.

    Returns:
        float32 `[T-1, H, W, 2]` or `[B, T-1, H, W, 2]`: rightward and downward motion in pixels.
        A tensor gives a tensor, on the device that holds `frames`.
    """
    _check_frames(frames, (3, 4), "[T, H, W] or [B, T, H, W]")
    device = resolve_device(device)
    *snippets, length, height, width = frames.shape
    settings, workers = _checked_options(settings, workers)
    stack = frames.reshape(-1, height, width)
    pairs = np.arange(len(stack)).reshape(-1, length)[:, :-1].reshape(-1, 1) + np.arange(2)
    flow: Any
    if _is_tensor(frames) and frames.is_cuda and device != "cpu":
        from ncd.flow.cuda.transfer import solve_tensor

        flow = solve_tensor(stack, pairs, settings, device)
    else:
        flow = _solve_array(_on_host(stack), pairs, settings, device, workers)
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

    Memory stays flat however long the video. A GPU, or several workers, compute ahead while this thread reads
    frames and uses flows. The other arguments and the results are those of `tvl1`.
    """
    if step < 1:
        raise NcdError(f"the step between frames must be 1 or more, not {step}")
    device = resolve_device(device)
    checked = _checked_copies(frames)
    first = next(checked, None)
    if first is None:
        return
    settings, workers = _checked_options(settings, workers)
    length = pairs_per_job(first.size, is_large=device != "cpu") + step
    windows = _overlapping_windows(chain([first], checked), length, overlap=step)
    jobs = (Job(np.stack(window), np.arange(len(window) - step)[:, None] + (0, step)) for window in windows)
    with closing(solve_jobs(jobs, settings, device, workers)) as solved:
        yield from chain.from_iterable(solved)


def _solve_array(
    frames: np.ndarray, pairs: np.ndarray, settings: Tvl1Settings, device: str, workers: int
) -> np.ndarray:
    size = frames.shape[1:]
    flow, count = np.empty((len(pairs), *size, 2), np.float32), pairs_per_job(math.prod(size), is_large=device != "cpu")
    starts = range(0, len(pairs), count)
    parts = (used_frames(pairs[start : start + count]) for start in starts)
    jobs = (Job(frames[used], places) for used, places in parts)
    for start, fields in zip(starts, solve_jobs(jobs, settings, device, workers), strict=True):
        flow[start : start + count] = fields
    return flow


def _checked_options(settings: Tvl1Settings | None, workers: int | None) -> tuple[Tvl1Settings, int]:
    if workers is not None and workers < 1:
        raise NcdError(f"workers must be 1 or more, not {workers}")
    settings = settings or Tvl1Settings()
    if not isinstance(settings, Tvl1Settings):
        raise NcdError(f"settings must be a Tvl1Settings, not {type(settings).__name__}")
    return settings, workers or machine.workers()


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
