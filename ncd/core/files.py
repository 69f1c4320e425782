"""Writing files whole or not at all, and JSON documents that carry the version of their format."""

import hashlib
import json
import stat
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ncd.errors import NcdError


def digest(*parts: Any) -> str:
    """A short hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Where to write `path`, so that a crash or a second writer leaves the whole file or none of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield unfinished
        allow_removal(path)
        unfinished.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        unfinished.unlink(missing_ok=True)


def allow_removal(path: Path) -> None:
    """Windows neither deletes nor replaces a read-only file, and DVC makes its outs and their hard links so."""
    if sys.platform == "win32" and path.is_file():
        path.chmod(stat.S_IWRITE)


def write_atomically(path: Path, content: bytes) -> None:
    with atomic_path(path) as unfinished:
        unfinished.write_bytes(content)


def write_json(path: Path, content: Any, indent: int | None = 1) -> None:
    write_atomically(path, (json.dumps(content, indent=indent, allow_nan=False) + "\n").encode())


def write_document(path: Path, version: int = 1, /, **fields: Any) -> None:
    write_json(path, {"format": version, **fields}, indent=None)


def read_document(path: Path, newest: int = 1) -> dict[str, Any]:
    try:
        fields: dict[str, Any] = json.loads(path.read_bytes())
    except ValueError as error:
        raise NcdError(f"{path} is damaged: {error}") from None
    check_format(path, fields.pop("format", None), newest)
    return fields


def check_format(path: Path, version: object, newest: int) -> None:
    if version is None:
        raise NcdError(f"{path} was not written by ncd")
    if version not in range(1, newest + 1):
        raise NcdError(f"{path} has format {version}, and this version of ncd reads up to {newest}; upgrade ncd")
