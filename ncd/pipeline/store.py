"""Results per clip that outlive a stage's outs, so that a rerun computes only what is new."""

import hashlib
import json
import os
import shutil
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from ncd.errors import NcdError
from ncd.pipeline.code import behaviour, imported_files
from ncd.pipeline.edits import edited_since_start
from ncd.pipeline.locks import lock_shared
from ncd.pipeline.parallel import map_batches
from ncd.runtime import cluster_address

Item = TypeVar("Item")
Compute = Callable[[Sequence[Item]], Sequence[bytes | NcdError]]

CLAIM_SUFFIX = ".claim"


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Where to write `path`, so that a crash or a second writer leaves the whole file or none of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield unfinished
        unfinished.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        unfinished.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with atomic_path(path) as unfinished:
        unfinished.write_bytes(content)


def _is_plumbing(path: Path) -> bool:
    """Code that decides when and where work runs, or which settings are allowed, but never what it gives."""
    return path.parent.name in ("ncd", "pipeline") or path.name == "params.py"


@cache
def _deciding_files(modules: tuple[str, ...]) -> list[Path]:
    return [path for path in imported_files(*modules) if not _is_plumbing(path)]


@cache
def _code_digest(modules: tuple[str, ...]) -> str:
    return digest([behaviour(path) for path in _deciding_files(modules)])


class Shelf:
    """The results of one kind of work, done by one version of the code with one choice of settings.

    It cannot be pruned until it is closed or dropped.
    """

    def __init__(self, store: Path, work: str, modules: Sequence[str], settings: Any) -> None:
        self._modules = tuple(modules)
        code = [behaviour(path) for path in _deciding_files(self._modules)]
        self.work = work
        self.folder = store / f"{work}-{digest(code, settings)}"
        self.close = weakref.finalize(self, os.close, lock_shared(self.folder))

    def claim(self, names: Iterable[str]) -> None:
        """Record that these entries are in use now. Pruning deletes only what a claim names, once it is old.

        The entries' own times cannot tell, because they are hard links to outs that DVC watches.
        """
        names = sorted(names)
        write_atomically(self.folder / f"{digest(names)}{CLAIM_SUFFIX}", json.dumps(names).encode())

    def refuse_edited_code(self) -> None:
        """Call before writing, or the results of one version could land on the shelf of another."""
        if edited := edited_since_start(_deciding_files(self._modules)):
            raise NcdError(f"{edited[0]} was edited while this stage ran; run `dvc repro` again")

    def fill(
        self, items: Mapping[str, Item], compute: Compute[Item], batch_size: int, beside: Sequence[str] = ()
    ) -> dict[str, NcdError]:
        """Compute the entries that are missing, and return the errors of those that failed, by name.

        `beside` names other files on the shelf that belong with them.
        """
        self.claim([*items, *beside])
        missing = [name for name in items if not (self.folder / name).exists()]
        if cluster := cluster_address():
            compute = partial(_compute_on_worker, compute, self.folder, self._modules, _code_digest(self._modules))
        failures = {}
        with closing(map_batches(compute, [items[n] for n in missing], batch_size, self.work, cluster)) as results:
            for name, result in zip(missing, results, strict=True):
                self.refuse_edited_code()
                if isinstance(result, NcdError):
                    failures[name] = result
                else:
                    write_atomically(self.folder / name, result)
        print(f"{self.work}: {len(missing) - len(failures)} computed, {len(items) - len(missing)} reused")
        return failures

    def export(self, name: str, target: Path) -> None:
        """Put an entry among a stage's outs, taking no more disk where a hard link is possible."""
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        try:
            target.hardlink_to(self.folder / name)
        except OSError:
            shutil.copyfile(self.folder / name, target)


def _compute_on_worker(
    compute: Compute[Item], folder: Path, modules: tuple[str, ...], code: str, batch: Sequence[Item]
) -> list[bytes | NcdError]:
    if not folder.is_dir():
        raise NcdError(f"a Dask worker cannot see {folder}; workers must share this machine's file system")
    if edited_since_start(_deciding_files(modules)) or _code_digest(modules) != code:
        raise NcdError("a Dask worker runs other code than this stage; restart the workers from this checkout")
    # An error with a constructor of its own would not survive pickling.
    return [NcdError(str(result)) if isinstance(result, NcdError) else result for result in compute(batch)]
