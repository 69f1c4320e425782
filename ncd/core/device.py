"""The torch device, the precision that it computes fast in, and torch's threads."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ncd.core.machine import device_name
from ncd.errors import NcdError

PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16}


def torch_device() -> torch.device:
    name = device_name()
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name != "cpu" and (torch.device(name).index or 0) >= torch.cuda.device_count():
        raise NcdError(f"NCD_DEVICE is {name}, but torch finds no such GPU")
    return torch.device(name)


def precision_name(device: torch.device) -> str:
    """`NCD_PRECISION`, or bfloat16 where the hardware has it. Emulated, it is slower than float32."""
    if setting := os.environ.get("NCD_PRECISION"):
        if setting not in PRECISIONS:
            raise NcdError(f"NCD_PRECISION must be {' or '.join(PRECISIONS)}, not {setting!r}")
        return setting
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else "float32"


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
