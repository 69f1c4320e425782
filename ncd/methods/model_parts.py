"""A model file holds a method for clips, a model of recordings, or both. Reading it needs no torch."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ncd.core.arrays import read_arrays, write_arrays
from ncd.errors import InputError, NcdError

# Format 1 has no checksum, and format 2 no model of recordings.
CLIPS_FORMAT, FORMAT = 2, 3
CLIPS, TIMELINE = "method", "timeline"
REMEDY = "copy it again, or train it again"
_PREFIX = f"{TIMELINE}."


class Part(NamedTuple):
    arrays: Mapping[str, np.ndarray]
    header: dict[str, Any]


def write_parts(path: Path, parts: Mapping[str, Part]) -> None:
    clips = parts.get(CLIPS, Part({}, {}))
    arrays, header = dict(clips.arrays), clips.header | {"format": CLIPS_FORMAT}
    if timeline := parts.get(TIMELINE):
        arrays |= {_PREFIX + name: array for name, array in timeline.arrays.items()}
        header |= {"format": FORMAT, TIMELINE: timeline.header}
    write_arrays(path, arrays, **header, checksum=_checksum(arrays, header))


def read_parts(path: Path) -> dict[str, Part]:
    if not path.is_file():
        raise NcdError(f"there is no model file at {path}")
    arrays, header = read_arrays(path, FORMAT)
    if not header.keys() & {CLIPS, TIMELINE}:
        raise NcdError(f"{path} is not a model of ncd")
    if header["format"] > 1 and header.pop("checksum", None) != _checksum(arrays, header):
        raise NcdError(f"{path} is damaged: its checksum does not match; {REMEDY}")
    parts = {}
    if TIMELINE in header:
        own = {name.removeprefix(_PREFIX): arrays.pop(name) for name in list(arrays) if name.startswith(_PREFIX)}
        parts[TIMELINE] = Part(own, header.pop(TIMELINE))
    return parts | ({CLIPS: Part(arrays, header)} if CLIPS in header else {})


@contextmanager
def unreadable(path: Path) -> Iterator[None]:
    try:
        yield
    except (AttributeError, InputError, LookupError, TypeError) as error:
        raise NcdError(f"{path} is not a model that this version of ncd can read: {error!r}") from error


def _checksum(arrays: Mapping[str, np.ndarray], header: Mapping[str, Any]) -> str:
    checksum = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        checksum.update(f"{name} {array.dtype} {array.shape}".encode())
        checksum.update(array.tobytes())
    return checksum.hexdigest()
