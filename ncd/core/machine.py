"""Settings of the machine. They come from `NCD_*` environment variables and make no stage stale."""

import os
import re
from pathlib import Path

from ncd.errors import NcdError

DEFAULT_CHECKPOINT_SECONDS = 120


def project_folder() -> Path:
    """`NCD_ROOT`, or the current folder: where relative paths in settings start."""
    return Path(os.environ.get("NCD_ROOT") or ".").resolve()


def store_folder() -> Path:
    """`NCD_STORE`, or `.ncd/store` in the project's folder."""
    return Path(os.environ.get("NCD_STORE") or project_folder() / ".ncd" / "store").expanduser()


def workers() -> int:
    """How many cores to use: `NCD_WORKERS`, or all that this process may run on."""
    if count := _whole_number("NCD_WORKERS", minimum=1):
        return count
    from joblib import cpu_count

    return int(cpu_count())


def device_name() -> str:
    """`NCD_DEVICE`: `auto` (a GPU when there is one), `cpu`, `cuda`, `cuda:N` or `mps`."""
    setting = os.environ.get("NCD_DEVICE") or "auto"
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", setting):
        raise NcdError(f"NCD_DEVICE must be auto, cpu, cuda, cuda:N or mps, not {setting!r}")
    return setting


def cluster_address() -> str | None:
    """`NCD_CLUSTER`: the Dask scheduler that runs the per-clip work, such as `tcp://10.0.0.1:8786`."""
    return os.environ.get("NCD_CLUSTER") or None


def processes() -> int:
    """`NCD_PROCESSES`: how many processes share the training of a backbone."""
    return _whole_number("NCD_PROCESSES", minimum=1) or 1


def checkpoint_seconds() -> int:
    """`NCD_CHECKPOINT_SECONDS`: the time between a backbone's checkpoints. 0 saves one after every step."""
    seconds = _whole_number("NCD_CHECKPOINT_SECONDS", minimum=0)
    return DEFAULT_CHECKPOINT_SECONDS if seconds is None else seconds


def _whole_number(name: str, minimum: int) -> int | None:
    setting = os.environ.get(name)
    if not setting:
        return None
    if not setting.isdecimal() or int(setting) < minimum:
        raise NcdError(f"{name} must be a whole number from {minimum} up, not {setting!r}")
    return int(setting)
