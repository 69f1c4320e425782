"""Checkpoints of end-to-end training, from which a killed stage goes on as if it had not stopped."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import nn

from ncd.core.arrays import read_arrays, write_arrays
from ncd.core.fingerprint import loaded_modules
from ncd.core.machine import checkpoint_seconds
from ncd.core.prune import prune_cache
from ncd.core.store import Cache, record_use
from ncd.errors import NcdError
from ncd.training.processes import is_rank_zero


@dataclass
class Progress:
    steps_done: int = 0
    history: list[dict[str, float]] = field(default_factory=list)
    sums: dict[str, torch.Tensor] = field(default_factory=dict)  # of the losses, in the epoch under way


class Checkpoints:
    """Those of one encoder: a file for each call of `train`."""

    def __init__(self, store: Path, method_module: str, settings_and_data: Any, device: torch.device) -> None:
        # Any module that the stage has loaded may have a say in what is trained on.
        self._cache = Cache(store, "train", [*loaded_modules(), method_module], settings_and_data)
        self._device = device
        self._interval_seconds = checkpoint_seconds()
        self._calls = 0
        self._saved_at = 0.0

    def resume(self, model: nn.Module, optimizer: torch.optim.Optimizer) -> Progress:
        """Begin the next call of `train`, from where an earlier run left it if one did."""
        self._calls += 1
        self._saved_at = time.monotonic()
        try:
            arrays, header = read_arrays(self._path)
        except FileNotFoundError:
            return Progress()
        except NcdError as error:
            print(f"{error}; training starts again")
            return Progress()

        def part(prefix: str) -> dict[str, torch.Tensor]:
            named = arrays.items()
            return {name.removeprefix(prefix): torch.tensor(array) for name, array in named if name.startswith(prefix)}

        model.load_state_dict(part("model/"))
        for name, module in model.named_modules():
            vars(module).update(header["attributes"][name])
        state = {index: values for index in header["optimised"] if (values := part(f"optimizer/{index}/"))}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        for parameter, values in optimizer.state.items():
            # A fused optimiser walks a parameter and its moments in memory order, so their layouts must agree.
            for name, value in values.items():
                if value.shape == parameter.shape:
                    values[name] = torch.empty_like(parameter).copy_(value)
        torch.set_rng_state(part("random/")["cpu"])
        if self._device.type == "cuda":
            torch.cuda.set_rng_state(part("random/")["cuda"], self._device)
        if is_rank_zero():
            print(f"resuming after step {header['steps_done']}")
        sums, device = part("sums/"), next(model.parameters()).device
        return Progress(header["steps_done"], header["history"], {n: sums[n].to(device) for n in header["losses"]})

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._saved_at >= self._interval_seconds

    def save(self, model: nn.Module, optimizer: torch.optim.Optimizer, progress: Progress) -> None:
        if not is_rank_zero():
            return
        state = optimizer.state_dict()["state"]
        parts = {"model": model.state_dict(), "sums": progress.sums, "random": {"cpu": torch.get_rng_state()}}
        parts |= {f"optimizer/{index}": values for index, values in state.items()}
        if self._device.type == "cuda":
            parts["random"]["cuda"] = torch.cuda.get_rng_state(self._device)
        self._cache.refuse_edited_code()
        record_use(self._cache.folder, [self._path.name])
        write_arrays(
            self._path,
            {f"{part}/{name}": value.cpu().numpy() for part in parts for name, value in parts[part].items()},
            steps_done=progress.steps_done,
            history=progress.history,
            losses=list(progress.sums),
            optimised=list(state),
            attributes={name: _plain_attributes(module) for name, module in model.named_modules()},
        )
        self._saved_at = time.monotonic()

    @property
    def _path(self) -> Path:
        return self._cache.folder / f"call-{self._calls}.safetensors"

    def delete(self) -> None:
        self._cache.close()
        try:
            prune_cache(self._cache.folder)
        except OSError as error:
            print(f"the checkpoints in {self._cache.folder} stay: {error}")


def _plain_attributes(module: nn.Module) -> dict[str, bool | int | float]:
    """What a method remembers between steps outside its tensors, such as whether P-ODN is warming up."""
    return {name: value for name, value in vars(module).items() if type(value) in (bool, int, float)}
