"""Settings of the machine. They come from `NCD_*` environment variables and make no stage stale."""

import os
import re

from ncd.errors import NcdError


def workers() -> int:
    """How many cores to use: `NCD_WORKERS`, or all that this process may run on."""
    setting = os.environ.get("NCD_WORKERS")
    if not setting:
        from joblib import cpu_count

        return int(cpu_count())
    if not setting.isdecimal() or int(setting) < 1:
        raise NcdError(f"NCD_WORKERS must be a whole number from 1 up, not {setting!r}")
    return int(setting)


def device_name() -> str:
    """`NCD_DEVICE`: `auto` (a GPU when there is one), `cpu`, `cuda` or `cuda:N`."""
    setting = os.environ.get("NCD_DEVICE") or "auto"
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", setting):
        raise NcdError(f"NCD_DEVICE must be auto, cpu, cuda or cuda:N, not {setting!r}")
    return setting
