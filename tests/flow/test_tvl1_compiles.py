"""The CUDA kernels compile for real GPUs, with the arguments and options of their real launches."""

import re
import subprocess
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest
import torch

from ncd.flow.pyramid import coarse_to_fine
from ncd.flow.settings import Tvl1Settings

triton = pytest.importorskip("triton")

# What every GPU gives a program without being asked for more.
SHARED_MEMORY_BYTES = 48 * 1024


def inner_loop(cubin: Path) -> list[str]:
    """The instructions of the shortest loop that takes square roots, which is the iterations'."""
    code = subprocess.check_output([triton.knobs.nvidia.nvdisasm.path, "-c", cubin], text=True)
    loops = (
        code[start : jump.end()]
        for jump in re.finditer(r"BRA .*(\.L_x_\d+)", code)
        if (start := code.index(f"{jump[1]}:")) < jump.start()
    )
    loop = min((loop for loop in loops if "MUFU.SQRT" in loop), key=len)
    return re.findall(r"\*/ +(?:@\S+ )?([A-Z0-9]+)", loop)


@pytest.mark.parametrize("capability", [80, 90])
def test_kernels_compile_and_iterate_in_registers(
    capability: int, monkeypatch: pytest.MonkeyPatch, tmp_path: Path
) -> None:
    from triton.backends.compiler import GPUTarget

    from ncd.flow.cuda import iterate, level, solver

    compiled = {}

    def compile_only(kernel: Any, programs: int, *arguments: Any) -> None:
        compiled[kernel] = kernel.warmup(*arguments, grid=(programs,), **solver.LAUNCH_OPTIONS[kernel])

    absent_gpu = SimpleNamespace(
        get_current_device=lambda: f"sm_{capability}",
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", capability, 32),
    )
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(triton.runtime.driver, "_active", absent_gpu)
    monkeypatch.setattr(solver, "_launch", compile_only)
    on_host = solver.CudaSolver(np.array([[0, 1]]), Tvl1Settings(), torch.device("cpu"), programs=1)
    coarse_to_fine(on_host, torch.zeros(2, 30, 40), (30, 40), Tvl1Settings())

    assert compiled.keys() == solver.LAUNCH_OPTIONS.keys()
    for binary in compiled.values():
        assert f".target sm_{capability}" in binary.asm["ptx"]
        assert binary.asm["cubin"]
        assert binary.metadata.shared <= SHARED_MEMORY_BYTES
    # The design rests on neighbours being warp shuffles: four for each of a thread's pixels.
    assert compiled[level.refine].asm["ptx"].count("shfl.sync.idx") == 4 * iterate.DEPTH.value
    (tmp_path / "refine.cubin").write_bytes(compiled[level.refine].asm["cubin"])
    instructions = inner_loop(tmp_path / "refine.cubin")
    assert not {"LDL", "STL"} & set(instructions), "registers spill to local memory"
    assert instructions.count("BAR") == 2
