"""Running clips side by side, each on one core."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import cv2
import torch

from ncd.features.embed import one_thread_per_worker
from ncd.runtime import workers

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextmanager
def threads_as_in_embed() -> Iterator[None]:
    """The same threads give the same digits. The caller's own settings are put back afterwards."""
    torch_threads, opencv_threads = torch.get_num_threads(), cv2.getNumThreads()
    try:
        with one_thread_per_worker():
            yield
    finally:
        torch.set_num_threads(torch_threads)
        cv2.setNumThreads(opencv_threads)


def map_stream(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `function(item)` in order, for items too large to list: only a few are drawn ahead."""
    threads = workers()
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads + 1:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
