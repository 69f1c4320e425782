"""The torch device, the precision that it computes fast in, and torch's threads."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from ncd.core.machine import device_name
from ncd.errors import NcdError

logger = logging.getLogger(__name__)

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16}


def torch_device() -> torch.device:
    """`NCD_DEVICE`. A GPU is given only after it has computed something."""
    return _proven_device(device_name())


@cache
def _proven_device(setting: str) -> torch.device:
    # torch tells of an old driver or an old card in warnings of many lines.
    with warnings.catch_warnings(record=True) as remarks:
        warnings.simplefilter("always")
        device = _first_device() if setting == "auto" else torch.device(setting)
        failure = _launch_failure(device)
    if setting != "auto" and failure:
        raise NcdError(f"NCD_DEVICE is {setting}, but {failure}")
    if failure or (device.type == "cpu" and remarks):
        logger.warning("the CPU is used, because %s", failure or _cannot_compute("cuda", remarks[0].message))
        return torch.device("cpu")
    return device


def _first_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu")


def _launch_failure(device: torch.device) -> str | None:
    if device.type == "cpu":
        return None
    if (device.index or 0) >= torch.get_device_module(device).device_count():
        return "torch finds no such GPU"
    # Under torchrun each process keeps to its own card, since a launch takes memory there for good.
    if device == torch.device("cuda") and "LOCAL_RANK" in os.environ:
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    try:
        ones = torch.ones(2, 2, device=device)
        (ones @ ones).cpu()
    # Which error it is depends on the build, the driver and the step that fails.
    except Exception as error:
        return _cannot_compute(device, error)
    return None


def _cannot_compute(device: object, cause: object) -> str:
    first_line = str(cause).strip().partition("\n")[0]
    return f"torch cannot compute on {device}: {first_line.partition('. ')[0]}"


def precision_name(device: torch.device, otherwise: str = "float32") -> str:
    """`NCD_PRECISION`, or bfloat16 where the hardware has it. Emulated, it is slower than float32."""
    if setting := os.environ.get("NCD_PRECISION"):
        if setting not in PRECISIONS:
            raise NcdError(f"NCD_PRECISION must be {' or '.join(PRECISIONS)}, not {setting!r}")
        return setting
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        # The capability is lower than the CPU's own where `ATEN_CPU_CAPABILITY` holds it down.
        has_avx512 = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
        native = has_avx512 and torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else otherwise


def hardware(device: torch.device) -> dict[str, str]:
    """What decides the last digits of a result."""
    instructions = {"instructions": torch.backends.cpu.get_cpu_capability()} if device.type == "cpu" else {}
    return {"device": device.type, "precision": precision_name(device)} | instructions


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
