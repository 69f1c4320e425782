"""Noticing that the code on disk may no longer be the code that runs."""

import sys
import time
from collections.abc import Iterable
from pathlib import Path

from ncd import LOADED_AT_NS

RESOURCE_SUFFIXES = {".css", ".html", ".j2", ".jinja", ".js", ".json", ".yaml"}


def loaded_modules() -> list[str]:
    return sorted(name for name in list(sys.modules) if name.startswith("ncd."))


def loaded_files() -> list[Path]:
    """The running script, the modules of `ncd` that it has imported, and the templates beside them."""
    modules = [Path(file) for name in loaded_modules() if (file := sys.modules[name].__file__)]
    packages = [file.parent for file in modules if file.name == "__init__.py"]
    resources = [file for package in packages for file in package.rglob("*") if file.suffix in RESOURCE_SUFFIXES]
    script = getattr(sys.modules["__main__"], "__file__", None)
    return [*([Path(script)] if script else []), *modules, *resources]


def edited_since_start(files: Iterable[Path]) -> list[Path]:
    # By the time of the last change of any kind, because a file that is moved into place keeps its old mtime.
    return [file for file in files if not file.exists() or LOADED_AT_NS < file.stat().st_ctime_ns <= time.time_ns()]
