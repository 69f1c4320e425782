"""Names and paths as people write them in a table."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from ncd.errors import NcdError

_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")


def read_name(written: str) -> str:
    """Names that look the same must be the same, or one class would silently become two."""
    if _CONTROL_CHARACTER.search(written):
        raise NcdError(f"{written!r} holds a line break or another control character; remove it")
    return unicodedata.normalize("NFC", written)


def find_file(written: str, folder: str) -> str:
    """The file's path relative to the folder. Strings, because pathlib is slow on 100,000 rows."""
    if not written:
        raise NcdError("the path is empty; fill it in or remove the row")
    for path in _spellings(written):
        if os.path.isfile(os.path.join(folder, path)):  # noqa: PTH113, PTH118
            # Only the real path says where `..` leads after a symlinked folder.
            if ".." in path.split("/"):
                path = os.path.realpath(Path(folder, path))
            return os.path.relpath(path, folder) if path.startswith("/") else os.path.normpath(path)
    raise NcdError(f"there is no file {written!r}; a path is absolute, or relative to {folder}")


def _spellings(path: str) -> Iterator[str]:
    """The path as written, then as it is after a move from Windows or macOS."""
    yield path
    for form in ("NFC", "NFD"):
        yield unicodedata.normalize(form, path.replace("\\", "/"))
