"""The one parallel map that all parallel work goes through."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing
from itertools import chain
from typing import Any, TypeVar

from ncd.core.dask import ClusterPool
from ncd.core.machine import workers

Item = TypeVar("Item")
Result = TypeVar("Result")

_this_thread = threading.local()


def cancellation() -> threading.Event:
    """Set once the map that this thread works for has ended, as after Ctrl-C."""
    return getattr(_this_thread, "closed", None) or threading.Event()


def raise_if_cancelled() -> None:
    """Long work calls this now and then, because a thread cannot be stopped from outside."""
    if cancellation().is_set():
        raise CancelledError


class ThreadPool:
    """Threads are enough, because ffmpeg, OpenCV, numba and torch all work outside the interpreter's lock."""

    def __init__(self, function: Callable[[Any], Any], threads: int | None = None) -> None:
        self._function = function
        self._threads = threads or workers()
        self._closed = threading.Event()
        self._executor = ThreadPoolExecutor(
            self._threads, initializer=setattr, initargs=(_this_thread, "closed", self._closed)
        )

    def slots(self) -> int:
        return self._threads

    def start(self, item: Any) -> Callable[[], Any]:
        """Returns a function that waits for the result."""
        return self._executor.submit(self._function, item).result

    def close(self) -> None:
        self._closed.set()
        self._executor.shutdown(cancel_futures=True)


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], description: str | None = None
) -> Iterator[Result]:
    """Yield `function(item)` in order, under a progress bar if there is a description."""
    return _with_progress(map_stream(function, items), len(items), description)


def map_stream(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None, ahead_per_thread: int = 2
) -> Generator[Result, None, None]:
    """`parallel_map` for items too large to list. The more it works ahead, the less a slow item holds up the rest."""
    with closing(ThreadPool(function, threads)) as pool:
        yield from _ordered_results(pool, items, ahead_per_thread)


def map_batches(
    function: Callable[[Sequence[Item]], Sequence[Result]],
    items: Sequence[Item],
    batch_size: int,
    description: str | None = None,
    cluster: str | None = None,
) -> Generator[Result, None, None]:
    """`parallel_map` for a function that takes up to `batch_size` items and gives one result for each.

    It runs on the Dask scheduler at the address `cluster`, if there is one.
    """
    pool = ClusterPool(function, cluster) if cluster and items else ThreadPool(function)
    with closing(pool):
        # Whole rounds of equal batches, so that no core idles while another works through the last.
        rounds = max(1, -(-len(items) // (batch_size * pool.slots())))
        batch_size = max(1, -(-len(items) // (rounds * pool.slots())))
        batches = [items[start : start + batch_size] for start in range(0, len(items), batch_size)]
        yield from _with_progress(chain.from_iterable(_ordered_results(pool, batches)), len(items), description)


def _with_progress(results: Iterator[Result], total: int, description: str | None) -> Iterator[Result]:
    from tqdm import tqdm  # slow to import, and `ncd.flow` shows no progress

    return iter(tqdm(results, description, total, disable=not (description and total), mininterval=0.5))


def _ordered_results(pool: ThreadPool | ClusterPool, items: Iterable[Any], ahead_per_slot: int = 2) -> Iterator[Any]:
    """Only a few results are computed ahead, so memory stays flat however many items there are."""
    pending: deque[Callable[[], Any]] = deque()
    for item in items:
        pending.append(pool.start(item))
        while len(pending) >= ahead_per_slot * pool.slots():
            yield pending.popleft()()
    while pending:
        yield pending.popleft()()
