"""The store: results for each clip that outlive a run, so that the next computes only what is new."""

import atexit
import json
import logging
import os
import shutil
import tempfile
import uuid
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from filelock import BaseFileLock, FileLock

from ncd.core.files import digest, write_atomically
from ncd.core.fingerprint import fingerprint, refuse_edits, source_files
from ncd.core.hashes import FileWatch, Source
from ncd.core.machine import cluster_address, store_folder
from ncd.core.parallel import map_batches
from ncd.errors import NcdError, TransientError

Item = TypeVar("Item")
Compute = Callable[[Sequence[Item]], Sequence[bytes | NcdError]]

logger = logging.getLogger(__name__)

# Only a folder with this file is the store's own, and may be pruned.
MARKER_FILE = ".ncd-shelf"
USAGE_SUFFIX = ".claim"
READER_SUFFIX = ".reader"


def store_lock(store: Path) -> BaseFileLock:
    """Held while a cache is opened or pruned, so that neither happens during the other."""
    return FileLock(store / ".ncd-lock")


@dataclass(frozen=True)
class Entries:
    """Some of a cache's entries, by the key of their clip."""

    cache: "Cache"
    names: dict[str, str]

    @property
    def folder(self) -> Path:
        return self.cache.folder

    def path(self, key: str) -> Path:
        return self.folder / self.names[key]


class Cache:
    """The results of one kind of work, done by one version of the code with one choice of settings.

    It cannot be pruned until it is closed or dropped, or its process dies.
    """

    def __init__(self, store: Path, work: str, modules: Sequence[str], settings: Any) -> None:
        self.work = work
        self.folder = store / f"{work}-{digest(fingerprint(modules), settings)}"
        self._modules = tuple(modules)
        reader = FileLock(self.folder / f".{uuid.uuid4().hex}{READER_SUFFIX}", thread_local=False)
        with store_lock(store):
            create_cache_folder(self.folder)
            reader.acquire()
        self.close = weakref.finalize(self, _release, reader)

    def __getstate__(self) -> dict[str, Any]:
        """The lock stays with this process when the cache is sent to a Dask worker."""
        return {name: value for name, value in vars(self).items() if name != "close"}

    def refuse_edited_code(self) -> None:
        """Call before writing, or the results of one version could land in the cache of another."""
        refuse_edits(source_files(self._modules))

    def fill(
        self,
        items: Mapping[str, Item],
        compute: Compute[Item],
        batch_size: int,
        sources: Mapping[str, Source] | None = None,
        show_progress: bool = True,
        is_local: bool = False,
    ) -> dict[str, NcdError]:
        """Compute the entries that are missing, and return the errors of those that failed, by name.

        `sources` gives the file that each entry is read from. If its bytes are not the expected ones from before
        the work until after it, the result is dropped and the error is a `TransientError`.
        Work that `is_local` never goes to a Dask cluster.
        """
        record_use(self.folder, list(items))
        missing = [name for name in items if not (self.folder / name).exists()]
        if cluster := None if is_local else cluster_address():
            compute = partial(_compute_on_worker, compute, self.folder, self._modules, fingerprint(self._modules))
        else:
            compute = partial(self._compute_unedited, compute)
        watch = FileWatch({name: sources[name] for name in missing} if sources else {}, self.folder.parent)
        failures = {}
        title = self.work if show_progress else None
        with closing(map_batches(compute, [items[n] for n in missing], batch_size, title, cluster)) as results:
            for name, result in zip(missing, results, strict=True):
                if cluster:
                    self.refuse_edited_code()
                result = watch.change(name) or result
                if isinstance(result, NcdError):
                    failures[name] = result
                else:
                    write_atomically(self.folder / name, result)
        logger.info("%s: %d computed, %d reused", self.work, len(missing) - len(failures), len(items) - len(missing))
        return failures

    def _compute_unedited(self, compute: Compute[Item], batch: Sequence[Item]) -> Sequence[bytes | NcdError]:
        """Checks once a batch, since a hundred system calls for each clip would hold up a GPU."""
        results = compute(batch)
        self.refuse_edited_code()
        return results


def writable_store() -> Path:
    """The store, or a folder that lasts for this process if that cannot be written, as on a read-only share."""
    with suppress(OSError):
        store_folder().mkdir(parents=True, exist_ok=True)
        if os.access(store_folder(), os.W_OK):
            return store_folder().absolute()
    folder = tempfile.mkdtemp(prefix="ncd-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def create_cache_folder(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARKER_FILE).touch()


def usage_record(folder: Path, names: Iterable[str]) -> Path:
    return folder / f"{digest(sorted(names))}{USAGE_SUFFIX}"


def record_use(folder: Path, names: Sequence[str]) -> None:
    """Note that these entries are in use now. Pruning deletes only what such a record names, once it is old.

    The entries' own times cannot tell, because they may be hard links to files that DVC watches.
    """
    write_atomically(usage_record(folder, names), json.dumps(sorted(names)).encode())


def link_or_copy(source: Path, target: Path) -> None:
    """A hard link takes no more disk, where the file system allows one."""
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, target)


def _release(reader: BaseFileLock) -> None:
    reader.release()
    with suppress(OSError):
        Path(reader.lock_file).unlink()


def _compute_on_worker(
    compute: Compute[Item], folder: Path, modules: tuple[str, ...], code: str, batch: Sequence[Item]
) -> list[bytes | NcdError]:
    if not folder.is_dir():
        raise NcdError(f"a Dask worker cannot see {folder}; workers must share this machine's file system")
    try:
        is_same_code = fingerprint(modules) == code
    except NcdError:
        is_same_code = False
    if not is_same_code:
        raise NcdError("a Dask worker runs other code than this stage; restart the workers from this checkout")
    return [_picklable(result) if isinstance(result, NcdError) else result for result in compute(batch)]


def _picklable(error: NcdError) -> NcdError:
    """An error with a constructor of its own would not survive the way back from a worker."""
    return (TransientError if isinstance(error, TransientError) else NcdError)(str(error))
