"""What a method trains on. It cannot tell cached features from clips, and it holds no hidden label."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import torch
from torch import nn

from ncd.datasets.roles import Split
from ncd.errors import NcdError
from ncd.pipeline import paths

UNLABELLED = -1


class Encoder(nn.Module):
    """The papers' f: from a batch of inputs to `[B, width]`, the branches side by side."""

    branch_widths: list[int]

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
    inference_batch_size: int

    def plain(self, rows: np.ndarray) -> torch.Tensor: ...

    def augmented(self, rows: np.ndarray, generator: np.random.Generator, copies: int = 1) -> torch.Tensor:
        """`copies` different augmentations of the rows, one whole copy after another."""

    def new_encoder(self, data: "TrainingSet", view_whitening: float = 0.0) -> Encoder:
        """An encoder that has learned from `data` alone, if from anything, and from its synchronous views if asked."""


@dataclass(frozen=True)
class TrainingSet:
    """The arrays have one entry for each clip."""

    inputs: Inputs
    classes: list[str]
    rows: np.ndarray
    labels: np.ndarray  # indices into `classes`, or UNLABELLED
    groups: np.ndarray
    performances: np.ndarray
    views: np.ndarray

    @classmethod
    def from_split(cls, split: Split, inputs: Inputs) -> "TrainingSet":
        """Clips that could not be decoded are left out, which must not leave a class with none."""
        row_of = {key: row for row, key in enumerate(inputs.keys)}
        clips = [clip for clip in split.train if clip.key in row_of]
        if lost := set(range(len(split.known))) - {clip.label for clip in clips}:
            raise NcdError(f"no training clip of {split.known[min(lost)]!r} could be decoded; see {paths.BAD_CLIPS}")
        table = [
            (row_of[c.key], UNLABELLED if c.label is None else c.label, c.group, c.performance, c.view) for c in clips
        ]
        return cls(inputs, split.known, *np.array(table, int).reshape(-1, 5).T)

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

    def takes(self) -> tuple[np.ndarray, np.ndarray]:
        """The first clip of each take, and each clip's take: the views of one performance that share a label."""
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


def rows_of(inputs: Inputs, keys: Sequence[str]) -> np.ndarray:
    """The rows of those keys that could be decoded."""
    wanted = set(keys)
    return np.array([row for row, key in enumerate(inputs.keys) if key in wanted], int)
