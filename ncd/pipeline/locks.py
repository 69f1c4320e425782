"""The lock on a shelf: shared by all who use it, held alone by whoever deletes from it, and freed by any death."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

LOCK_FILE = ".ncd-shelf"


def lock_shared(folder: Path) -> int:
    """Create the folder if need be, and keep it from being pruned until the returned descriptor is closed."""
    while True:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            descriptor = os.open(folder / LOCK_FILE, os.O_RDWR | os.O_CREAT, 0o666)
        except FileNotFoundError:
            continue
        # Some network file systems have no locks. Pruning fails there too, so there is nothing to keep out.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_SH)
        if _is_in_place(descriptor, folder):
            return descriptor
        os.close(descriptor)


@contextmanager
def lock_alone(folder: Path) -> Iterator[bool]:
    """Whether nobody else uses the shelf. If so, nobody can start to before the block ends."""
    try:
        descriptor = os.open(folder / LOCK_FILE, os.O_RDWR)
    except FileNotFoundError:
        yield False
        return
    try:
        yield _try_exclusive(descriptor) and _is_in_place(descriptor, folder)
    finally:
        os.close(descriptor)


def _try_exclusive(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _is_in_place(descriptor: int, folder: Path) -> bool:
    """False if the shelf was pruned between opening its lock and getting it."""
    try:
        return os.path.samestat(os.fstat(descriptor), (folder / LOCK_FILE).stat())
    except FileNotFoundError:
        return False
