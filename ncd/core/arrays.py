"""Versioned files of named arrays with a JSON header: features, models and predictions. No pickle is involved."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save, save_file

from ncd.core.files import atomic_path, check_format
from ncd.errors import NcdError


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray], **header: Any) -> None:
    """The format's version is 1 unless the header has a `format`."""
    try:
        with atomic_path(path) as unfinished:
            save_file(_contiguous(arrays), unfinished, _metadata(header))
    except SafetensorError as error:
        raise NcdError(f"{path} cannot be written: {error}") from None


def arrays_as_bytes(arrays: Mapping[str, np.ndarray], **header: Any) -> bytes:
    return save(_contiguous(arrays), _metadata(header))


def read_arrays(path: Path, newest: int = 1) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    try:
        with safe_open(path, framework="numpy") as file:
            header = json.loads((file.metadata() or {}).get("ncd", "{}"))
            check_format(path, header.get("format"), newest)
            return {name: file.get_tensor(name) for name in file.keys()}, header  # noqa: SIM118
    except (SafetensorError, ValueError) as error:
        raise NcdError(f"{path} is truncated or damaged ({error})") from None


def _contiguous(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: np.asarray(array, order="C") for name, array in arrays.items()}


def _metadata(header: Mapping[str, Any]) -> dict[str, str]:
    """One entry, because safetensors writes several in no fixed order."""
    return {"ncd": json.dumps({"format": 1, **header})}
