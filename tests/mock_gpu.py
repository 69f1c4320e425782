"""A GPU that is the CPU in disguise: the numbers are real, and so are torch's refusals to mix devices.

A tensor is on it if its storage bears a mark, which views share and which outlives `parameter.data = ...`.
It knows nothing of kernels, memory or timing.
"""

import threading
from contextlib import contextmanager, nullcontext
from importlib import import_module
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ncd.core import device as devices

CPU = torch.device("cpu")
# These may take tensors of two devices. The result is where the first one is.
CROSSING = {"copy_", "view_as", "expand_as", "reshape_as", "_has_compatible_shallow_copy_type", "__set__"}


def tensors_in(value):
    if isinstance(value, Tensor):
        return [value]
    if isinstance(value, dict):
        value = list(value.values())
    return [tensor for item in value for tensor in tensors_in(item)] if isinstance(value, list | tuple) else []


def is_marked(tensor):
    return hasattr(tensor.untyped_storage(), "on_mock_gpu")


class MockGpu(TorchFunctionMode):
    def __init__(self, kind):
        super().__init__()
        self.device, self.calls = torch.device(kind, 0), 0

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name, kwargs = func.__name__, dict(kwargs or {})
        if name == "__get__":
            return self._attribute(func, *args)
        if name in ("to", "cpu", "cuda", "type_as"):
            return self._moved(name, *args, **kwargs)
        if name == "pin_memory":
            return args[0].clone()
        given = tensors_in([args, kwargs])
        on_gpu = any(map(is_marked, given))
        if on_gpu and name in ("numpy", "__array__") and not kwargs.get("force"):
            raise TypeError(f"can't convert {self.device} device type tensor to numpy")
        kwargs.pop("pin_memory", None)
        if kwargs.get("device") is not None:
            target = torch.device(kwargs["device"])
            result = func(*args, **kwargs | {"device": CPU if self._is_gpu(target) else target})
            if result.is_meta:
                return result
            if self._is_gpu(target) != is_marked(result) and name in ("as_tensor", "asarray"):
                result = result.clone()
            return self._marked(result) if self._is_gpu(target) else result
        if name in CROSSING:
            return func(*args, **kwargs)
        if on_gpu:
            self._refuse_mixing(name, args, given)
        result = func(*args, **kwargs)
        is_there = is_marked(args[0]) if name == "__getitem__" else on_gpu
        return self._marked(result) if is_there else result

    def _refuse_mixing(self, name, args, given):
        if name in ("__getitem__", "__setitem__"):
            # An index may come from the CPU, and a plain slice is filled by a copy.
            index = args[1] if isinstance(args[1], tuple) else args[1:2]
            is_slice = all(not isinstance(part, list) and not getattr(part, "ndim", 0) for part in index)
            given = [] if is_slice else [args[0], *tensors_in(args[2:])]
        is_written = name.endswith("_") and not name.endswith("__")
        if any(not is_marked(t) and (t.ndim or (is_written and t is args[0])) for t in given):
            raise RuntimeError(f"Expected all tensors to be on the same device, but {name} got {self.device} and cpu")

    def _attribute(self, getter, tensor):
        name, value = getattr(getter.__self__, "__name__", ""), getter(tensor)
        if not is_marked(tensor):
            return value
        disguise = {"device": self.device, "is_cpu": False, f"is_{self.device.type}": True}
        return disguise[name] if name in disguise else self._marked(value)

    def _moved(self, name, tensor, *args, **kwargs):
        target = {"cpu": CPU, "cuda": self.device}.get(name) or kwargs.pop("device", None)
        dtype = kwargs.pop("dtype", None)
        for argument in args:
            if isinstance(argument, Tensor):
                target, dtype = self.device if is_marked(argument) else argument.device, argument.dtype
            elif isinstance(argument, torch.dtype):
                dtype = argument
            elif isinstance(argument, str | torch.device):
                target = argument
        to_gpu = is_marked(tensor) if target is None else self._is_gpu(torch.device(target))
        kwargs["copy"] = kwargs.get("copy") or to_gpu != is_marked(tensor)
        result = tensor.to(device=CPU if to_gpu else target, dtype=dtype, **kwargs)
        return self._marked(result) if to_gpu else result

    def _is_gpu(self, device):
        return device.type == self.device.type

    def _marked(self, result):
        for tensor in tensors_in(result):
            if self.device.type == "mps" and tensor.dtype == torch.float64:
                raise TypeError("Cannot convert a MPS Tensor to float64 dtype")
            tensor.untyped_storage().on_mock_gpu = True
            self.calls += 1
        return result


@contextmanager
def mock_gpu(kind="cuda", gigabytes=24):
    """Within this block, and in the threads that it starts, `auto` finds this GPU. Flow stays on the CPU."""
    gpu, bootstrap = MockGpu(kind), threading.Thread._bootstrap_inner

    def start_thread(thread):
        with gpu:
            bootstrap(thread)

    answers = {"is_available": True, "device_count": 1}
    if kind == "cuda":
        answers |= {
            "current_device": 0,
            "is_bf16_supported": True,
            "get_device_properties": SimpleNamespace(total_memory=int(gigabytes * 1e9), major=8, minor=0),
            "get_device_name": "mock",
            "get_per_process_memory_fraction": 1.0,
            "get_rng_state": torch.zeros(16, dtype=torch.uint8),
            "is_current_stream_capturing": False,
            "stream": nullcontext(),
        }
        answers |= dict.fromkeys(["set_rng_state", "set_device", "synchronize", "empty_cache"])
        answers |= {name: MagicMock() for name in ("Stream", "Event", "current_stream")}
    # torch reads which devices there are when this is first imported.
    import_module("torch._dynamo")

    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("NCD_DEVICE", raising=False)
        patch.setattr(torch.cuda, "is_available", lambda: False)
        for name, answer in answers.items():
            patch.setattr(getattr(torch, kind), name, lambda *_, answer=answer, **__: answer)
        patch.setattr(torch.accelerator, "current_stream", lambda *_: MagicMock(is_capturing=lambda: False))
        patch.setattr(threading.Thread, "_bootstrap_inner", start_thread)
        patch.setattr(devices, "_proven_device", devices._proven_device.__wrapped__)
        with gpu:
            yield gpu
