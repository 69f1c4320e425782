"""The one parallel map that all per-clip work goes through."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import chain
from typing import Any, TypeVar

from tqdm import tqdm

from ncd.core.dask import ClusterPool
from ncd.core.machine import workers

Item = TypeVar("Item")
Result = TypeVar("Result")


class ThreadPool:
    """Threads are enough, because ffmpeg, OpenCV, numba and torch all work outside the interpreter's lock."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function
        self._threads = workers()
        self._executor = ThreadPoolExecutor(self._threads)

    def slots(self) -> int:
        return self._threads

    def start(self, item: Any) -> Callable[[], Any]:
        """What is returned waits for the result."""
        return self._executor.submit(self._function, item).result

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], description: str | None = None
) -> Iterator[Result]:
    """Yield `function(item)` in order, under a progress bar if there is a description."""
    return _with_progress(map_stream(function, items), len(items), description)


def map_stream(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`parallel_map` for items too large to list."""
    with closing(ThreadPool(function)) as pool:
        yield from _ordered_results(pool, items)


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
        batch_size = max(1, min(batch_size, -(-len(items) // pool.slots())))
        batches = [items[start : start + batch_size] for start in range(0, len(items), batch_size)]
        yield from _with_progress(chain.from_iterable(_ordered_results(pool, batches)), len(items), description)


def _with_progress(results: Iterator[Result], total: int, description: str | None) -> Iterator[Result]:
    return iter(tqdm(results, description, total, disable=not (description and total), mininterval=0.5))


def _ordered_results(pool: ThreadPool | ClusterPool, items: Iterable[Any]) -> Iterator[Any]:
    """Only a few results are computed ahead, so memory stays flat however many items there are."""
    pending: deque[Callable[[], Any]] = deque()
    for item in items:
        pending.append(pool.start(item))
        while len(pending) >= 2 * pool.slots():
            yield pending.popleft()()
    while pending:
        yield pending.popleft()()
