"""The one training loop."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from ncd.errors import NcdError
from ncd.training.params import TrainParams

# The mean of each named loss, by epoch.
History = list[dict[str, float]]
# From the epoch and the step's own random numbers to named losses. The one named "total" is minimised.
Step = Callable[[int, np.random.Generator], dict[str, torch.Tensor]]

MIN_STEPS_PER_EPOCH = 6
SGD_MOMENTUM = 0.9
# P-ODN divides the rate by ten at 20,000, 30,000 and 40,000 of its 50,000 steps.
STEP_DECAY_AT = (0.4, 0.6, 0.8)


def train(
    model: nn.Module, step: Step, params: TrainParams, clip_count: int, description: str | None = None
) -> History:
    """Minimise `step` over the model's parameters. Those under `model.encoder` have the backbone's rate."""
    steps = params.steps_per_epoch or max(math.ceil(clip_count / params.batch_size), MIN_STEPS_PER_EPOCH)
    optimizer = _optimizer(model, params)
    full_rates = [group["lr"] for group in optimizer.param_groups]
    history: History = []
    model.train()
    for epoch in tqdm(range(params.epochs), description, disable=not description, mininterval=0.5):
        sums: defaultdict[str, torch.Tensor | float] = defaultdict(float)
        for number in range(epoch * steps, (epoch + 1) * steps):
            for group, rate in zip(optimizer.param_groups, full_rates, strict=True):
                group["lr"] = rate * _decay(params, number / (params.epochs * steps))
            losses = step(epoch, np.random.default_rng([params.seed, number]))
            optimizer.zero_grad()
            losses["total"].backward()
            optimizer.step()
            for name, loss in losses.items():
                sums[name] += loss.detach()
        history.append({name: float(total) / steps for name, total in sums.items()})
        if not math.isfinite(history[-1]["total"]):
            raise NcdError(f"the loss turned NaN or infinite in epoch {epoch + 1}; lower train.learning_rate")
    model.eval()
    return history


def _optimizer(model: nn.Module, params: TrainParams) -> torch.optim.Optimizer:
    def group(in_encoder: bool) -> Iterable[nn.Parameter]:
        named = model.named_parameters()
        return [parameter for name, parameter in named if name.startswith("encoder.") == in_encoder]

    groups = [
        {"params": group(in_encoder=False), "lr": params.learning_rate},
        {"params": group(in_encoder=True), "lr": params.backbone_learning_rate},
    ]
    if params.optimizer == "sgd":
        return torch.optim.SGD(groups, momentum=SGD_MOMENTUM, weight_decay=params.weight_decay)
    return torch.optim.AdamW(groups, weight_decay=params.weight_decay, fused=True)


def _decay(params: TrainParams, progress: float) -> float:
    if params.decay == "steps":
        return float(0.1 ** sum(progress >= point for point in STEP_DECAY_AT))
    return (1 + math.cos(math.pi * progress)) / 2
