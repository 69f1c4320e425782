"""Where the flow is computed."""

import ctypes
import os
import re
import sys
from functools import cache
from importlib.util import find_spec

from ncd.errors import NcdError


def resolve_device(name: str) -> str:
    """Turn "cpu", "auto", "cuda" or "cuda:N" into "cpu" or the "cuda:N" of a GPU that is there."""
    name = str(name)  # a torch.device will do too
    if name == "cpu":
        return name
    if name == "auto":
        return "cuda:0" if gpu_count() else "cpu"
    match = re.fullmatch(r"cuda(?::([0-9]+))?", name)
    if not match:
        raise NcdError(f"the device must be cpu, cuda, cuda:N or auto, not {name!r}")
    index = int(match[1] or 0)
    if index >= gpu_count() and not simulated():
        raise NcdError(f"there is no device {name}: torch and Triton can use {gpu_count()} GPUs here")
    return f"cuda:{index}"


def simulated() -> bool:
    """Whether Triton runs kernels in its simulator, on the CPU. That is very slow, and meant for tests."""
    return os.environ.get("TRITON_INTERPRET") == "1"


@cache
def gpu_count() -> int:
    """How many GPUs the kernels can run on. The driver is asked first, because importing torch is slow."""
    if not _driver_sees_gpu() or not find_spec("torch") or not find_spec("triton"):
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def _driver_sees_gpu() -> bool:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return bool(driver.cuInit(0) == 0)
