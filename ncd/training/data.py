"""What a method trains on. It cannot tell cached features from clips, and it holds no hidden label."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import torch
from torch import nn

UNLABELLED = -1
Label = str | int


class Encoder(nn.Module):
    """The papers' f: from a batch of inputs to `[B, width]`, the branches side by side."""

    branch_widths: list[int]
    learning_rate = 0.0  # that suits its weights, if it has any

    @property
    def width(self) -> int:
        return sum(self.branch_widths)

    @property
    def is_frozen(self) -> bool:
        return next(self.parameters(), None) is None


class Inputs(Protocol):
    """Clips by row number."""

    keys: list[str]
    device: torch.device

    @property
    def inference_batch_size(self) -> int: ...

    def plain(self, rows: np.ndarray) -> torch.Tensor: ...

    def augmented(self, rows: np.ndarray, generator: np.random.Generator, copies: int = 1) -> torch.Tensor:
        """`copies` different augmentations of the rows, one whole copy after another."""

    def new_encoder(self, data: "TrainingSet", view_whitening: float = 0.0) -> Encoder:
        """An encoder that has learned from `data` alone, if from anything, and from its synchronous views if asked."""


@dataclass(frozen=True)
class TrainingSet:
    """The arrays have one entry for each clip."""

    inputs: Inputs
    classes: list[Label]
    rows: np.ndarray
    labels: np.ndarray  # indices into `classes`, or UNLABELLED
    groups: np.ndarray
    performances: np.ndarray
    views: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: np.ndarray) -> "TrainingSet":
        columns = ("rows", "labels", "groups", "performances", "views")
        return replace(self, **{name: getattr(self, name)[chosen] for name in columns})

    @property
    def labelled(self) -> "TrainingSet":
        return self[self.labels != UNLABELLED]

    @property
    def unlabelled(self) -> "TrainingSet":
        return self[self.labels == UNLABELLED]

    @property
    def targets(self) -> torch.Tensor:
        return torch.as_tensor(self.labels, device=self.inputs.device)

    def relabelled(self, labels: np.ndarray) -> "TrainingSet":
        return replace(self, labels=labels)

    def with_label(self, rows: list[int], label: Label) -> "TrainingSet":
        classes = self.classes if label in self.classes else [*self.classes, label]
        labels = np.where(np.isin(self.rows, rows), classes.index(label), self.labels)
        return replace(self, classes=classes, labels=labels)

    def performance_index(self) -> tuple[np.ndarray, np.ndarray]:
        """The first clip of each performance, and each clip's performance. Views with different labels stay apart."""
        pairs = np.stack([self.performances, self.labels])
        _, first, of_clip = np.unique(pairs, axis=1, return_index=True, return_inverse=True)
        return first, of_clip

    def sample(self, count: int, generator: np.random.Generator) -> "TrainingSet":
        """`count` different clips, or all of them if there are no more."""
        return self[generator.choice(len(self), min(count, len(self)), replace=False)]

    def augmented(self, generator: np.random.Generator, copies: int = 1) -> torch.Tensor:
        return self.inputs.augmented(self.rows, generator, copies)


def plain_batches(inputs: Inputs, rows: np.ndarray) -> Iterator[torch.Tensor]:
    for start in range(0, len(rows), inputs.inference_batch_size):
        yield inputs.plain(rows[start : start + inputs.inference_batch_size])


@torch.no_grad()
def encode(network: nn.Module, data: TrainingSet) -> torch.Tensor:
    """The network's output for each plain clip, in evaluation mode."""
    was_training = network.training
    network.eval()
    outputs = torch.cat([network(batch) for batch in plain_batches(data.inputs, data.rows)])
    network.train(was_training)
    return outputs
