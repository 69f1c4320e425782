"""Saves a benchmark's figures together with the machine that gave them."""

import json
import os
import platform
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

RESULTS = Path(__file__).parent / "results"
PACKAGES = ("numpy", "numba", "torch", "triton", "opencv-contrib-python-headless")


def save(name: str, figures: Mapping[str, Any]) -> Path:
    """Write `benchmarks/results/<name>.json` and return its path."""
    RESULTS.mkdir(exist_ok=True)
    path = RESULTS / f"{name}.json"
    path.write_text(json.dumps({"machine": describe(), "figures": figures}, indent=2) + "\n")
    return path


def describe() -> dict[str, Any]:
    """Hardware and versions. The GPU is named only if the benchmark used one."""
    details: dict[str, Any] = {
        "cpu": _cpu_name(),
        "cores": os.cpu_count(),
        "memory_gib": round(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30, 1),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
    }
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        details["gpu"] = torch.cuda.get_device_name()
    for package in PACKAGES:
        with suppress(PackageNotFoundError):
            details[package] = version(package)
    return details


def _cpu_name() -> str:
    with suppress(OSError, KeyError):
        lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
        fields = {key.strip(): value.strip() for key, _, value in lines}
        vectors = "AVX-512" if "avx512f" in fields["flags"] else "no AVX-512"
        return f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']}, {vectors})"
    return platform.processor() or platform.machine()
