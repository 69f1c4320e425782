"""The queue in front of a GPU."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ncd.core.device_queue import DeviceQueue

TIMEOUT = 30


class BusyDevice:
    """Doubles its items, and stays in its first batch until it is released."""

    def __init__(self, capacity):
        self.batches, self.started, self.released = [], threading.Event(), threading.Event()
        self.queue = DeviceQueue(self.run, capacity)
        self.queue.submit(0)
        assert self.started.wait(TIMEOUT)

    def run(self, items):
        self.started.set()
        assert self.released.wait(TIMEOUT)
        self.batches.append(list(items))
        return [2 * item for item in items]

    def finish(self, futures):
        self.released.set()
        return [future.result(TIMEOUT) for future in futures]


def test_what_waits_runs_as_one_batch_for_each_kind():
    device = BusyDevice(capacity=10)
    futures = [device.queue.submit(item, kind=item % 2) for item in range(1, 6)]
    assert device.finish(futures) == [2, 4, 6, 8, 10]
    assert device.batches == [[0], [1, 3, 5], [2, 4]]


def test_a_batch_stays_within_the_capacity_and_a_larger_item_runs_alone():
    device = BusyDevice(capacity=10)
    assert device.finish([device.queue.submit(size, size) for size in (4, 5, 30)]) == [8, 10, 60]
    assert device.batches == [[0], [4, 5], [30]]


def test_submitting_blocks_while_a_full_batch_waits():
    device = BusyDevice(capacity=2)
    device.queue.submit(1, size=2)
    with ThreadPoolExecutor(1) as worker:
        blocked = worker.submit(device.queue.submit, 2)
        with pytest.raises(TimeoutError):
            blocked.result(0.05)
        device.released.set()
        assert blocked.result(TIMEOUT).result(TIMEOUT) == 4


def test_a_cancelled_item_is_not_run():
    device = BusyDevice(capacity=10)
    device.queue.submit(1).cancel()
    assert device.finish([device.queue.submit(2)]) == [4]
    assert device.batches == [[0], [2]]


def test_a_patient_queue_fills_its_batch_from_many_threads():
    queue = DeviceQueue(lambda items: [len(items)] * len(items), capacity=4, patience=TIMEOUT)
    with ThreadPoolExecutor(8) as workers:
        assert list(workers.map(lambda item: queue.submit(item).result(TIMEOUT), range(8))) == [4] * 8


def test_an_error_reaches_its_whole_batch_and_no_other():
    queue = DeviceQueue(lambda items: [1 / item for item in items], capacity=2, patience=TIMEOUT)
    futures = [queue.submit(item) for item in (1, 0, 2, 4)]
    assert [type(future.exception(TIMEOUT)) for future in futures[:2]] == [ZeroDivisionError] * 2
    assert [future.result(TIMEOUT) for future in futures[2:]] == [0.5, 0.25]
