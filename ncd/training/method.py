"""What every method, of discovery or of open-set recognition, can do."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any, TypeVar

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ncd.training.data import Encoder, Inputs, TrainingSet, plain_batches
from ncd.training.loop import History, train
from ncd.training.params import TrainParams

# Sections of `params.yaml` by name, as plain values.
Settings = Mapping[str, Any]


class Method(nn.Module):
    # Ours use a dataset's synchronous views. The papers' methods and the baselines do not.
    matches_views = False

    def __init__(self, encoder: Encoder, classes: list[str], novel_count: int, settings: Settings) -> None:
        super().__init__()
        self.encoder = encoder
        self.classes = list(classes)
        self.novel_count = novel_count
        self.settings = settings
        self.train_params = TrainParams.model_validate(settings["train"])

    @classmethod
    def view_whitening(cls, settings: Settings) -> float:
        """How strongly a frozen encoder damps what differs between the views of one performance."""
        return float(settings["features"]["whitening"]) if cls.matches_views else 0.0

    @property
    def name(self) -> str:
        return type(self).__module__.rpartition(".")[2]

    def fit(self, data: TrainingSet) -> History:
        raise NotImplementedError

    def forward(self, batch: torch.Tensor) -> dict[str, torch.Tensor]:
        """Named outputs, each with one row for each clip."""
        raise NotImplementedError

    @torch.no_grad()
    def predict(self, inputs: Inputs, rows: np.ndarray) -> dict[str, np.ndarray]:
        self.eval()
        outputs = [self(batch) for batch in plain_batches(inputs, rows)]
        return {name: torch.cat([part[name] for part in outputs]).cpu().numpy() for name in next(iter(outputs), {})}

    def train_encoder(self, data: TrainingSet) -> History:
        """For methods that only read features: teach a backbone the known classes. A frozen one needs nothing."""
        if self.encoder.is_frozen or not self.classes:
            return []
        head = ScaledLinear(self.encoder.width, len(self.classes)).to(data.inputs.device)
        return train_classifier(self.encoder, head, data.labelled, self.train_params, self.name)


class ScaledLinear(nn.Linear):
    """A linear layer for inputs of unit length, which would otherwise need far larger steps than the next layer."""

    INPUT_SCALE = 16.0

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return super().forward(self.INPUT_SCALE * features)


def train_classifier(
    encoder: Encoder, head: nn.Module, labelled: TrainingSet, params: TrainParams, description: str | None
) -> History:
    """Plain cross-entropy."""

    def step(epoch: int, generator: np.random.Generator) -> dict[str, torch.Tensor]:
        batch = labelled.sample(params.batch_size, generator)
        return {"total": functional.cross_entropy(head(encoder(batch.augmented(generator))), batch.targets)}

    return train(nn.ModuleDict({"encoder": encoder, "head": head}), step, params, len(labelled), description)


def method_class(package: str, name: str) -> type[Method]:
    """Each method is the `Model` of its own module, so that a stage imports only the one it runs."""
    model: type[Method] = import_module(f"{package}.{name}").Model
    return model


Kind = TypeVar("Kind", bound=Method)


def new_method(kind: type[Kind], data: TrainingSet, novel_count: int, settings: Settings) -> Kind:
    """An untrained method, the same for the same seed."""
    torch.manual_seed(settings["train"]["seed"])
    encoder = data.inputs.new_encoder(data, kind.view_whitening(settings))
    return kind(encoder, data.classes, novel_count, settings).to(data.inputs.device)
