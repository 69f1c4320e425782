"""The CUDA kernels compile for real GPUs, with the arguments and options of their real launches."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest
import torch

from ncd.flow.settings import Tvl1Settings

triton = pytest.importorskip("triton")

# What every GPU gives a program without being asked for more.
SHARED_MEMORY_BYTES = 48 * 1024


@pytest.mark.parametrize("capability", [80, 90])
def test_kernels_compile(capability: int, monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    from triton.backends.compiler import GPUTarget

    from ncd.flow.cuda import iterate, solver

    compiled = {}

    def compile_only(kernel: Any, grid: tuple[int, ...], *arguments: Any) -> None:
        compiled[kernel] = kernel.warmup(*arguments, grid=grid, **solver.LAUNCH_OPTIONS[kernel])
        # Nothing runs, so pretend that the pair was queued.
        if "queue" in kernel.arg_names:
            arguments[kernel.arg_names.index("queue")][0] = 1

    absent_gpu = SimpleNamespace(
        get_current_device=lambda: f"sm_{capability}",
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", capability, 32),
    )
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(triton.runtime.driver, "_active", absent_gpu)
    monkeypatch.setattr(solver, "_launch", compile_only)
    options = Tvl1Settings(warps=1, outer_iterations=1)
    on_host = solver.CudaSolver(np.array([[0, 1]]), options, torch.device("cpu"), processors=1)
    on_host.refine(torch.zeros(2, 30, 40), on_host.zero_flow((30, 40)))

    assert compiled.keys() == solver.LAUNCH_OPTIONS.keys()
    for binary in compiled.values():
        assert f".target sm_{capability}" in binary.asm["ptx"]
        assert binary.asm["cubin"]
        assert binary.metadata.shared <= SHARED_MEMORY_BYTES
    # The design rests on neighbours being warp shuffles: four for each of a thread's pixels.
    assert compiled[iterate.iterate].asm["ptx"].count("shfl.sync.idx") == 4 * iterate.DEPTH.value
