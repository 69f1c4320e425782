"""The one parallel map that all per-clip work goes through."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from tqdm import tqdm

from ncd.runtime import workers

Item = TypeVar("Item")
Result = TypeVar("Result")


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], description: str | None = None
) -> Iterator[Result]:
    """Yield `function(item)` in order, under a progress bar if there is a description.

    Threads are enough, because ffmpeg, OpenCV, numba and torch all work outside the interpreter's lock.
    Only a few results are computed ahead, so memory stays flat however many items there are.
    """
    threads = workers()
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for position in tqdm(range(len(items)), desc=description, disable=not (description and items)):
            for item in items[position + len(pending) : position + 4 * threads]:
                pending.append(pool.submit(function, item))
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
