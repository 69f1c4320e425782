"""The one training loop."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from tqdm import tqdm

from ncd.core.settings import Keywords, keywords, setting
from ncd.errors import NcdError
from ncd.training.batches import Prefetcher, prefetching
from ncd.training.checkpoints import Checkpoints, Progress
from ncd.training.data import Encoder
from ncd.training.processes import is_rank_zero, rank_and_count, shared_training

# The mean of each named loss, by epoch.
History = list[dict[str, float]]
# From the epoch and the step's own random numbers to named losses. The one named "total" is minimised.
# A step is also started early, up to its first use of a backbone, so what it does before that must bear repeating.
Step = Callable[[int, np.random.Generator], dict[str, torch.Tensor]]

MIN_STEPS_PER_EPOCH, MIN_HEAD_STEPS_PER_EPOCH = 6, 3
# Heads on cached features have converged long before they have seen a large dataset 40 times.
MAX_HEAD_STEPS_PER_EPOCH = 50
SGD_MOMENTUM = 0.9
# P-ODN divides the rate by ten at 20,000, 30,000 and 40,000 of its 50,000 steps.
STEP_DECAY_AT = (0.4, 0.6, 0.8)


class TrainSettings(Keywords):
    """The budget, which is the same for every method."""

    random_state: int = setting(0, "train.seed", ge=0, lt=2**32)
    epochs: int = setting(40, "train", ge=1)
    steps_per_epoch: int | None = setting(None, "train", ge=1)
    batch_size: int = setting(48, "train", ge=2)
    chunk_size: int | None = setting(None, "train", ge=2)
    optimizer: Literal["adamw", "sgd"] = setting("adamw", "train")
    learning_rate: float = setting(0.001, "train", gt=0)
    backbone_learning_rate: float | None = setting(None, "train", ge=0)
    weight_decay: float = setting(0.05, "train", ge=0)
    decay: Literal["cosine", "steps"] = setting("cosine", "train")

    def budget(self, **changes: Any) -> "TrainSettings":
        """These settings alone, with some changed."""
        return TrainSettings(**{name: getattr(self, name) for name in keywords(TrainSettings)} | changes)


def train(
    model: nn.Module, step: Step, settings: TrainSettings, clip_count: int, description: str | None = None
) -> History:
    """Minimise `step` over the model's parameters. Those under `model.encoder` have the backbone's rate."""
    one_pass = math.ceil(clip_count / settings.batch_size)
    heads_only = not any(name.startswith("encoder.") for name, _ in model.named_parameters())
    if heads_only:
        usual_steps = min(max(one_pass, MIN_HEAD_STEPS_PER_EPOCH), MAX_HEAD_STEPS_PER_EPOCH)
    else:
        usual_steps = max(one_pass, MIN_STEPS_PER_EPOCH)
    steps = settings.steps_per_epoch or usual_steps
    with shared_training(), prefetching() as prefetcher:
        progress = _minimise(model, step, settings, steps, prefetcher, description if is_rank_zero() else None)
    if not _is_finite(progress):
        epoch = len(progress.history) + 1
        raise NcdError(f"the loss turned NaN or infinite in epoch {epoch}; lower train.learning_rate")
    model.eval()
    return progress.history


def _minimise(
    model: nn.Module, step: Step, settings: TrainSettings, steps: int, prefetcher: Prefetcher, description: str | None
) -> Progress:
    """Run the epochs of `steps` steps each, or stop where the loss is no longer finite."""
    optimizer = _optimizer(model, settings)
    full_rates = [group["lr"] for group in optimizer.param_groups]
    model.train()
    # Only a backbone has checkpoints. Heads on cached features take seconds.
    checkpoints: Checkpoints | None = getattr(getattr(model, "encoder", None), "checkpoints", None)
    progress = checkpoints.resume(model, optimizer) if checkpoints else Progress()
    shared_step = step
    if rank_and_count()[1] > 1:
        shared_step = DistributedDataParallel(_StepModule(model, step), find_unused_parameters=True)
    first, total = progress.steps_done, settings.epochs * steps

    def run(step: Step, epoch: int, number: int) -> dict[str, torch.Tensor]:
        return step(epoch, np.random.default_rng([settings.random_state, number]))

    # Heads are quick, so their bar shows only in a terminal, and only if they turn out not to be.
    bar: dict[str, Any] = {"mininterval": 0.5} if checkpoints else {"disable": None, "delay": 2, "leave": False}
    for number in tqdm(
        range(first, total), description, total, initial=first, **bar if description else {"disable": True}
    ):
        for group, rate in zip(optimizer.param_groups, full_rates, strict=True):
            group["lr"] = rate * _decay(settings, number / total)
        optimizer.zero_grad()
        losses = run(shared_step, number // steps, number)
        # As steps of this epoch, because the start of the next one may change the model.
        prefetcher.look_ahead(partial(run, step, number // steps), number, total)
        losses["total"].backward()
        optimizer.step()
        progress.steps_done += 1
        for name, loss in losses.items():
            progress.sums[name] = progress.sums.get(name, 0.0) + loss.detach()
        ends_epoch = progress.steps_done % steps == 0
        # Reading the loss makes a GPU wait, which only a backbone's steps are long enough to hide.
        if (ends_epoch or checkpoints) and not _is_finite(progress):
            break
        if ends_epoch:
            progress.history.append({name: float(summed) / steps for name, summed in progress.sums.items()})
            progress.sums = {}
        if checkpoints and (checkpoints.is_due or progress.steps_done == total) and _trains_encoder(optimizer):
            checkpoints.save(model, optimizer, progress)
    return progress


class _StepModule(nn.Module):
    """A step as one forward pass of the model, which is what DDP wraps."""

    def __init__(self, model: nn.Module, step: Step) -> None:
        super().__init__()
        self.model = model
        self._step = step

    def forward(self, epoch: int, generator: np.random.Generator) -> dict[str, torch.Tensor]:
        # DDP would wait for the gradient of a term that is reported but not minimised.
        losses = self._step(epoch, generator)
        return {name: loss if name == "total" else loss.detach() for name, loss in losses.items()}


def _is_finite(progress: Progress) -> bool:
    return math.isfinite(progress.sums.get("total", 0.0))


def _trains_encoder(optimizer: torch.optim.Optimizer) -> bool:
    return any(parameter.grad is not None for parameter in optimizer.param_groups[-1]["params"])


def _optimizer(model: nn.Module, settings: TrainSettings) -> torch.optim.Optimizer:
    def group(in_encoder: bool) -> Iterable[nn.Parameter]:
        named = model.named_parameters()
        return [parameter for name, parameter in named if name.startswith("encoder.") == in_encoder]

    backbone_rate = settings.backbone_learning_rate
    if backbone_rate is None:
        backbone_rate = getattr(model, "encoder", Encoder).learning_rate
    groups = [
        {"params": group(in_encoder=False), "lr": settings.learning_rate},
        {"params": group(in_encoder=True), "lr": backbone_rate},
    ]
    if settings.optimizer == "sgd":
        return torch.optim.SGD(groups, momentum=SGD_MOMENTUM, weight_decay=settings.weight_decay)
    return torch.optim.AdamW(groups, weight_decay=settings.weight_decay, fused=True)


def _decay(settings: TrainSettings, progress: float) -> float:
    if settings.decay == "steps":
        return float(0.1 ** sum(progress >= point for point in STEP_DECAY_AT))
    return (1 + math.cos(math.pi * progress)) / 2
