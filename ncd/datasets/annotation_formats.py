"""Telling which files may be BORIS's or ELAN's, quickly and without loading their readers."""

import re
import zipfile
from contextlib import suppress
from pathlib import Path

from ncd.video.files import ANNOTATION_FILE, UNUSED_TABLE, Skipped

_HEAD_BYTES = 8192
_EXPORT_HEADING = re.compile(rb"observation.?id|media.file.path")
_AGGREGATED_ROW = re.compile(rb'[^\n]*\d{4}-\d\d-\d\d \d\d:[^\n]*[\t,;]"?(state|point)"?([\t,;]"?\d+[.,]\d{3}"?){2}')
# A workbook keeps its text in one or the other.
_WORKBOOK_TEXT = ("xl/sharedStrings.xml", "xl/worksheets/sheet1.xml")


def may_be_annotations(root: Path, entry: Skipped) -> bool:
    return entry.reason == ANNOTATION_FILE or (entry.reason == UNUSED_TABLE and may_be_export(root / entry.path))


def may_be_export(path: Path) -> bool:
    head = _head(path)
    return bool(_EXPORT_HEADING.search(head) or _AGGREGATED_ROW.match(head))


def is_export_without_header(path: Path) -> bool:
    return bool(_AGGREGATED_ROW.match(_head(path)))


def _head(path: Path) -> bytes:
    """The start of a table's text, in lower case. A table that cannot be opened is none of ours."""
    head = b""
    with suppress(Exception):  # a damaged archive raises errors of many kinds
        if path.is_file():
            with path.open("rb") as file:
                head = file.read(_HEAD_BYTES)
        if head.startswith(b"PK"):
            with zipfile.ZipFile(path) as book:
                head = b"".join(book.open(name).read(_HEAD_BYTES) for name in _WORKBOOK_TEXT if name in book.namelist())
    # Without its null bytes, UTF-16 spells these headings as ASCII does.
    return head.replace(b"\0", b"").lower()
