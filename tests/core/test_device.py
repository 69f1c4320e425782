import warnings

import numpy as np
import pytest
import torch

from ncd.core import device
from ncd.core.device import precision_name, torch_device
from ncd.errors import NcdError, one_line_errors
from tests.mock_gpu import mock_gpu


def no_kernels(*_, **__):
    warnings.warn("\nFound GPU0 which is of cuda capability 7.0.\nPlease install another build.", stacklevel=1)
    raise RuntimeError("CUDA error: no kernel image is available\nFor debugging pass CUDA_LAUNCH_BLOCKING=1")


@pytest.mark.parametrize(("kind", "precision"), [("cuda", "bfloat16"), ("mps", "float32")])
def test_a_gpu_that_computes_is_chosen(kind, precision, monkeypatch):
    monkeypatch.delenv("NCD_PRECISION", raising=False)
    with mock_gpu(kind) as gpu:
        assert (torch_device().type, precision_name(torch_device())) == (kind, precision) and gpu.calls
        monkeypatch.setenv("NCD_DEVICE", kind)
        assert torch_device().type == kind
        monkeypatch.setenv("NCD_DEVICE", "cuda:1")
        with pytest.raises(NcdError, match=r"^NCD_DEVICE is cuda:1, but torch finds no such GPU$"):
            torch_device()


def test_one_that_does_not_gives_way_to_the_cpu_unless_it_was_asked_for(monkeypatch, capsys, recwarn):
    cause = "torch cannot compute on cuda: CUDA error: no kernel image is available"
    with mock_gpu(), monkeypatch.context() as patch:
        patch.setattr(torch, "ones", no_kernels)
        recwarn.clear()
        with one_line_errors():
            assert torch_device().type == "cpu"
        assert capsys.readouterr().err == f"warning: the CPU is used, because {cause}\n" and not recwarn
        patch.setenv("NCD_DEVICE", "cuda")
        with pytest.raises(NcdError, match=f"^NCD_DEVICE is cuda, but {cause}$"):
            torch_device()


def test_a_driver_that_is_too_old_is_named_once(monkeypatch, caplog):
    monkeypatch.delenv("NCD_DEVICE", raising=False)
    monkeypatch.setattr(torch.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: warnings.warn("The driver is old. See...", stacklevel=1))
    device._proven_device.cache_clear()
    assert torch_device().type == torch_device().type == "cpu"
    device._proven_device.cache_clear()
    assert caplog.messages == ["the CPU is used, because torch cannot compute on cuda: The driver is old"]


@pytest.mark.parametrize(
    "message",
    [
        "CUDA out of memory. Tried to allocate 2.00 GiB.\nSee the documentation",
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
        "MPS backend out of memory (MPS allocated: 6.5 GB)",
    ],
)
def test_a_full_gpu_is_one_line(message):
    with pytest.raises(SystemExit, match=r"^error: out of memory on the GPU; .*train.chunk_size.*$"), one_line_errors():
        raise RuntimeError(message)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda there, here: there + here,
        lambda there, here: torch.cat([here, there]),
        lambda there, here: here[there.long()],
        lambda there, here: torch.nn.Linear(2, 1).to("cuda")(here),
        lambda there, here: there[:1].numpy(),
        lambda there, here: np.asarray(there.sum()),
    ],
)
def test_the_mock_refuses_what_a_gpu_refuses(mistake):
    with mock_gpu(), pytest.raises((RuntimeError, TypeError), match="cuda:0"):
        mistake(torch.ones(2, device="cuda"), torch.ones(2))
