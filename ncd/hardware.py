"""The torch device and the precision that it computes fast in."""

import os

import torch

from ncd.errors import NcdError
from ncd.runtime import device_name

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
