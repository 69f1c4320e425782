"""Batches of clips that are decoded only where and when they are needed, and ahead of that if it can be foreseen."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch

from ncd.core.parallel import ThreadPool

# The next step's clips are asked for only after this step's forward pass, so one step would not keep a GPU fed.
STEPS_AHEAD = 2


@dataclass(frozen=True)
class ClipBatch:
    """Stands for a tensor of pixels. A method may index it and `torch.cat` it before the encoder decodes its share."""

    keys: tuple[str, ...]
    seeds: tuple[int | None, ...]  # of each clip's augmentation; None for a plain clip
    clip_shape: tuple[int, ...]
    device: torch.device
    fill: Callable[["ClipBatch", np.ndarray], object] = field(compare=False)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, chosen: Any) -> "ClipBatch":
        rows = np.arange(len(self))[chosen.tolist() if isinstance(chosen, torch.Tensor) else chosen]
        return replace(self, keys=tuple(self.keys[row] for row in rows), seeds=tuple(self.seeds[row] for row in rows))

    @classmethod
    def __torch_function__(
        cls, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        if func is not torch.cat:
            return NotImplemented
        parts = args[0]
        return replace(parts[0], keys=sum((p.keys for p in parts), ()), seeds=sum((p.seeds for p in parts), ()))

    def decoder(self) -> Callable[[], torch.Tensor]:
        """The work of decoding, which any thread may do. Memory is pinned here, where the GPU is the right one."""
        pixels = torch.empty(len(self), *self.clip_shape, dtype=torch.uint8, pin_memory=self.device.type == "cuda")

        def decode() -> torch.Tensor:
            self.fill(self, pixels.numpy())
            return pixels

        return decode


class _Foreseen(BaseException):
    """Ends a step that was started early. Not an `Exception`, which the step might catch."""


class Prefetcher:
    """Decodes later steps' clips beside this step's work.

    A step draws its own batch, and the same one from the same random numbers. So it is started early, and stopped where
    it first asks for pixels. A batch that was foreseen wrongly costs only time.
    """

    def __init__(self, pool: ThreadPool) -> None:
        self._pool = pool
        self._steps: deque[dict[ClipBatch, Callable[[], torch.Tensor]]] = deque(maxlen=STEPS_AHEAD)
        self._last_foreseen = 0
        self._is_foreseeing = self._is_used = False

    def look_ahead(self, run_step: Callable[[int], object], current: int, total: int) -> None:
        """Call this after the current step's forward pass. Steps that use no clips are not run twice."""
        if not self._is_used:
            return
        self._is_used, self._is_foreseeing = False, True
        for number in range(max(current, self._last_foreseen) + 1, min(current + STEPS_AHEAD + 1, total)):
            self._last_foreseen = number
            with torch.random.fork_rng(devices=[]), suppress(_Foreseen):
                run_step(number)
        self._is_foreseeing = False

    def pixels(self, batches: Sequence[ClipBatch]) -> list[torch.Tensor]:
        if self._is_foreseeing:
            self._steps.append({batch: self._pool.start(batch.decoder()) for batch in batches})
            raise _Foreseen
        self._is_used = True
        started = {batch: result for step in self._steps for batch, result in step.items()}
        return [(started.get(batch) or batch.decoder())() for batch in batches]


_prefetcher: ContextVar[Prefetcher | None] = ContextVar("prefetcher", default=None)


@contextmanager
def prefetching() -> Iterator[Prefetcher]:
    # One batch at a time, since each is spread over all the cores.
    with closing(ThreadPool(lambda decode: decode(), threads=1)) as pool:
        token = _prefetcher.set(prefetcher := Prefetcher(pool))
        try:
            yield prefetcher
        finally:
            _prefetcher.reset(token)


def decoded(batches: Sequence[ClipBatch]) -> list[torch.Tensor]:
    """uint8 pixels in the host's memory."""
    prefetcher = _prefetcher.get()
    return prefetcher.pixels(batches) if prefetcher else [batch.decoder()() for batch in batches]
