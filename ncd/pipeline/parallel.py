"""The one parallel map that all per-clip work goes through."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import TypeVar

from tqdm import tqdm

from ncd.runtime import workers

Item = TypeVar("Item")
Result = TypeVar("Result")


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], description: str | None = None
) -> Iterator[Result]:
    """Yield `function(item)` in order, under a progress bar if there is a description."""
    return _with_progress(_ordered_results(function, items), len(items), description)


def map_batches(
    function: Callable[[Sequence[Item]], Sequence[Result]],
    items: Sequence[Item],
    batch_size: int,
    description: str | None = None,
) -> Iterator[Result]:
    """`parallel_map` for a function that takes up to `batch_size` items and gives one result for each."""
    batch_size = max(1, min(batch_size, -(-len(items) // workers())))
    batches = [items[start : start + batch_size] for start in range(0, len(items), batch_size)]
    return _with_progress(chain.from_iterable(_ordered_results(function, batches)), len(items), description)


def _with_progress(results: Iterator[Result], total: int, description: str | None) -> Iterator[Result]:
    return iter(tqdm(results, description, total, disable=not (description and total), mininterval=0.5))


def _ordered_results(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Threads are enough, because ffmpeg, OpenCV, numba and torch all work outside the interpreter's lock.

    Only a few results are computed ahead, so memory stays flat however many items there are.
    """
    threads = workers()
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for position in range(len(items)):
            for item in items[position + len(pending) : position + 2 * threads]:
                pending.append(pool.submit(function, item))
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
