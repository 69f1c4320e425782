"""Parallel work that threads cannot share, because it is mostly Python or draws torch's global random numbers."""

import os
import signal
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import parent_process
from threading import Thread
from typing import TypeVar

from threadpoolctl import threadpool_limits

from ncd.core.machine import workers
from ncd.errors import NcdError

Item = TypeVar("Item")


def run_in_processes(function: Callable[[Item], None], items: Sequence[Item]) -> None:
    """Each call has one thread, so its digits do not depend on the number of cores."""
    pool = ProcessPoolExecutor(min(workers(), len(items)), initializer=_start_worker)
    try:
        list(pool.map(function, items))
    except BrokenProcessPool:
        raise NcdError("a worker process was killed, perhaps for lack of memory; lower NCD_WORKERS") from None
    finally:
        pool.shutdown(cancel_futures=True)


def end_with_parent() -> None:
    """For a child process. It ends without a word, since the parent reports Ctrl-C and a killed one cannot stop it."""

    def wait() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    Thread(target=wait, daemon=True).start()


def _start_worker() -> None:
    end_with_parent()
    threadpool_limits(1)
