"""The parallel map's pool on a Dask cluster. Dask itself repeats the work of a worker that dies."""

import io
import pickle
from collections.abc import Callable
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from ncd.errors import NcdError

CONNECT_SECONDS = 10
FIRST_WORKER_SECONDS = 120


class ClusterPool:
    def __init__(self, function: Callable[[Any], Any], address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise NcdError("NCD_CLUSTER needs Dask; install it with `pip install 'ncd[cluster]'`") from None
        self._address = address
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise NcdError(f"NCD_CLUSTER is {address}, but no Dask scheduler answers there: {error}") from None
        try:
            self._client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
        except TimeoutError:
            self.close()
            raise NcdError(f"no worker joined the scheduler at {address} within {FIRST_WORKER_SECONDS} s") from None
        # Sent once, and as a task, because scattered data would be lost with the worker that holds it.
        self._function = self._client.submit(pickle.loads, _with_absolute_paths(function), pure=False)

    def slots(self) -> int:
        """Asked anew each time, since workers come and go."""
        return max(1, sum(self._reported(self._client.nthreads).values()))

    def start(self, item: Any) -> Callable[[], Any]:
        future = self._client.submit(_run, self._function, _with_absolute_paths(item), pure=False)
        return lambda: self._reported(future.result)

    def close(self) -> None:
        self._client.close()

    def _reported(self, call: Callable[[], Any]) -> Any:
        from distributed import KilledWorker
        from distributed.comm import CommClosedError

        try:
            return call()
        except KilledWorker:
            raise NcdError("one batch of clips killed several Dask workers; they may be short of memory") from None
        except (CancelledError, CommClosedError):
            raise NcdError(f"the Dask scheduler at {self._address} went away; finished clips are kept") from None
        except ModuleNotFoundError as error:
            raise NcdError(f"a Dask worker cannot import {error.name}; start it from the project's venv") from None


def _run(function: Callable[[Any], Any], item: bytes) -> Any:
    return function(pickle.loads(item))


def _with_absolute_paths(value: object) -> bytes:
    """Pickled for a worker, whose working folder is not the stage's."""

    class Pickler(pickle.Pickler):
        def reducer_override(self, part: object) -> Any:
            return (Path, (str(part.absolute()),)) if isinstance(part, Path) else NotImplemented

    content = io.BytesIO()
    Pickler(content).dump(value)
    return content.getvalue()
