"""Versioned JSON files: what stages hand to each other."""

import json
from pathlib import Path
from typing import Any

from ncd.errors import NcdError

FORMAT_VERSION = 1


def write_json(path: Path, content: Any, indent: int | None = 1) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, indent=indent, allow_nan=False) + "\n", encoding="utf-8")


def write_document(path: Path, **fields: Any) -> None:
    write_json(path, {"format": FORMAT_VERSION, **fields}, indent=None)


def read_document(path: Path) -> dict[str, Any]:
    try:
        fields: dict[str, Any] = json.loads(path.read_bytes())
    except ValueError as error:
        raise NcdError(f"{path} is damaged: {error}") from None
    check_format(path, fields.pop("format", None))
    return fields


def check_format(path: Path, version: object) -> None:
    if version != FORMAT_VERSION:
        raise NcdError(f"{path} has format {version}, and this version of ncd reads format {FORMAT_VERSION}")
