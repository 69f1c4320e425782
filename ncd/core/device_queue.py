"""One queue in front of a GPU, so that many threads' small jobs reach it as a few large batches."""

import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, NamedTuple, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Job(NamedTuple):
    item: Any
    size: int
    kind: Hashable
    future: Future[Any]


class DeviceQueue(Generic[Item, Result]):
    """Any thread submits items, and one thread of the queue's own gives whatever is waiting to `run`.

    The device therefore holds one batch, however many threads feed it. The queue needs no closing.

    Args:
        run: Gives one result for each item of a batch. Its exception is raised to all who wait for that batch.
        capacity: The most that the sizes in a batch add up to. A larger item runs alone.
        patience: Seconds to wait for more items before running a batch that is not full.
    """

    def __init__(self, run: Callable[[Sequence[Item]], Iterable[Result]], capacity: int, patience: float = 0.0) -> None:
        self._run, self._capacity, self._patience = run, capacity, patience
        self._waiting: list[_Job] = []
        self._load = 0
        self._changed = threading.Condition()
        self._consumer = ThreadPoolExecutor(1, "device")

    def submit(self, item: Item, size: int = 1, kind: Hashable = None) -> Future[Result]:
        """Only items of one `kind`, such as a shape, share a batch. Blocks while a full batch is waiting."""
        job = _Job(item, size, kind, Future())
        with self._changed:
            self._changed.wait_for(lambda: self._load < self._capacity)
            self._waiting.append(job)
            self._load += size
            self._changed.notify_all()
        self._consumer.submit(self._run_batch)
        return job.future

    def _run_batch(self) -> None:
        batch = [job for job in self._take_batch() if job.future.set_running_or_notify_cancel()]
        if not batch:
            return
        try:
            outcomes = list(zip(batch, self._run([job.item for job in batch]), strict=True))
        except BaseException as error:
            for job in batch:
                job.future.set_exception(error)
        else:
            for job, result in outcomes:
                job.future.set_result(result)

    def _take_batch(self) -> list[_Job]:
        """The oldest job, and the others of its kind that fit. Empty if earlier batches took them all."""
        batch: list[_Job] = []
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting or self._load >= self._capacity, self._patience)
            jobs, self._waiting, room = self._waiting, [], self._capacity
            for job in jobs:
                if not batch or (job.kind == batch[0].kind and job.size <= room):
                    batch.append(job)
                    room -= job.size
                    self._load -= job.size
                else:
                    self._waiting.append(job)
            self._changed.notify_all()
        return batch
