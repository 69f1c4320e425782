"""Results per clip that outlive a stage's outs, so that a rerun computes only what is new."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from ncd.errors import NcdError
from ncd.pipeline.code import behaviour, imported_files
from ncd.pipeline.parallel import map_batches

Item = TypeVar("Item")


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


def write_atomically(path: Path, content: bytes) -> None:
    """A crash or a second writer leaves the whole file or none of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _is_plumbing(path: Path) -> bool:
    """Code that decides when and where work runs, or which settings are allowed, but never what it gives."""
    return path.parent.name in ("ncd", "pipeline") or path.name == "params.py"


class Shelf:
    """The results of one kind of work, done by one version of the code with one choice of settings."""

    def __init__(self, store: Path, work: str, modules: Sequence[str], settings: Any) -> None:
        code = [behaviour(path) for path in imported_files(*modules) if not _is_plumbing(path)]
        self.work = work
        self.folder = store / f"{work}-{digest(code, settings)}"
        self.folder.mkdir(parents=True, exist_ok=True)
        # Pruning goes by when a shelf was last used.
        os.utime(self.folder)

    def fill(
        self,
        items: Mapping[str, Item],
        compute: Callable[[Sequence[Item]], Sequence[bytes | NcdError]],
        batch_size: int,
    ) -> dict[str, NcdError]:
        """Compute the entries that are missing, and return the errors of those that failed, by name."""
        missing = [name for name in items if not (self.folder / name).exists()]
        results = map_batches(compute, [items[name] for name in missing], batch_size, self.work)
        failures = {}
        for name, result in zip(missing, results, strict=True):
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
