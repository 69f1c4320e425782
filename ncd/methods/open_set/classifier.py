"""A linear classifier that can take a new class: the part that P-ODN shares with the methods it is compared with."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ncd.core.settings import setting
from ncd.methods.base import Outputs, ScaledLinear
from ncd.methods.open_set.base import Detector
from ncd.training.data import TrainingSet
from ncd.training.loop import train


class GrowingHead(nn.Module):
    """One linear layer for each branch of the encoder: `[B, width]` to logits `[B, branches, classes]`.

    A class's weights are `settled + rate × change`, which gives each class a learning rate of its own.
    """

    settled: torch.Tensor
    rates: torch.Tensor

    def __init__(self, branch_widths: list[int], class_count: int) -> None:
        super().__init__()
        self._branch_widths = branch_widths
        self.change = nn.Parameter(torch.zeros(class_count, sum(branch_widths)))
        self.register_buffer("settled", torch.zeros_like(self.change))
        self.register_buffer("rates", torch.ones(class_count, 1))

    @property
    def weight(self) -> torch.Tensor:
        return self.settled + self.rates * self.change

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        inputs, weights = (part.split(self._branch_widths, dim=1) for part in (features, self.weight))
        logits = [branch @ weight.T for branch, weight in zip(inputs, weights, strict=True)]
        return torch.stack(logits, dim=1) * ScaledLinear.INPUT_SCALE * len(logits) ** 0.5

    @torch.no_grad()
    def grow(self, mixture: torch.Tensor, allometry_ratio: float) -> None:
        """Add a class whose weights mix the others' by `mixture` `[branches, classes]`, and slow the others."""
        weights = self.weight.split(self._branch_widths, dim=1)
        column = torch.cat([shares @ weight for shares, weight in zip(mixture, weights, strict=True)])
        self.settled = torch.cat([self.weight, column[None]])
        self.change = nn.Parameter(torch.zeros_like(self.settled))
        self.rates = functional.pad(torch.full_like(self.rates, 1 / allometry_ratio), (0, 0, 0, 1), value=1.0)


class ClassifierDetector(Detector):
    growth_steps: int = setting(100, "growth.steps", ge=1)
    growth_learning_rate: float = setting(0.01, "growth.learning_rate", gt=0)
    allometry_ratio: float = setting(30.0, "growth", ge=1)

    trains_encoder = True
    # A lone logit gets no gradient, so its score would be the same for every clip.
    min_classes = 2

    def build(self) -> None:
        super().build()
        self.head = GrowingHead(self.encoder.branch_widths, len(self.classes))

    def losses(self, logits: torch.Tensor, targets: torch.Tensor) -> dict[str, torch.Tensor]:
        return {"total": branch_cross_entropy(logits, targets)}

    def score_logits(self, logits: torch.Tensor) -> torch.Tensor:
        """How unknown each clip is, from the branches' mean logits `[B, classes]`."""
        raise NotImplementedError

    def evidence(self, logits: torch.Tensor) -> Outputs:
        """What the thresholds read, from logits `[B, branches, classes]`."""
        return {"score": self.score_logits(logits.mean(dim=1))}

    def classify(self, logits: torch.Tensor) -> torch.Tensor:
        return logits.mean(dim=1).argmax(dim=1)

    def judge(self, features: torch.Tensor) -> Outputs:
        logits = self.head(features)
        return {"class": self.classify(logits), **self.evidence(logits)}

    def draw(self, labelled: TrainingSet, generator: np.random.Generator) -> TrainingSet:
        return labelled.sample(self.batch_size, generator)

    def start_epoch(self, epoch: int, labelled: TrainingSet) -> None:
        """Called before each step of the first phase."""

    def mixture(self, examples: torch.Tensor) -> torch.Tensor:
        """`[branches, classes]`: what a new class starts as, given the logits of its examples."""
        return torch.zeros_like(examples[0])

    def make_room(self, logits: torch.Tensor, targets: torch.Tensor) -> None:
        """Make room for the class that the head has just gained, given the logits of all labelled clips."""

    def summarise(self, logits: torch.Tensor, targets: torch.Tensor) -> None:
        """Take whatever statistics the method needs from the logits of all labelled clips."""

    def learn(self, data: TrainingSet) -> None:
        labelled = data.labelled
        self._encoded.clear()

        def step(epoch: int, generator: np.random.Generator) -> dict[str, torch.Tensor]:
            self.start_epoch(epoch, labelled)
            batch = self.draw(labelled, generator)
            return self.losses(self.head(self.encoder(batch.augmented(generator))), batch.targets)

        self.minimise(step, labelled)
        with torch.no_grad():
            self.summarise(self.head(self.encode(labelled)), labelled.targets)

    def grow(self, data: TrainingSet) -> None:
        """Only the head is tuned: the new class fastest (allometry), on equally many clips of each (balance)."""
        labelled = data.labelled
        features, targets = self.encode(labelled), labelled.targets
        with torch.no_grad():
            mixture = self.mixture(self.head(features[targets == len(self.classes)]))
            self.details_.setdefault("mixtures", {})[data.classes[-1]] = mixture.mean(dim=0).tolist()
            self.head.grow(mixture, self.allometry_ratio)
            self.classes = list(data.classes)
            self.make_room(self.head(features), targets)

        def step(epoch: int, generator: np.random.Generator) -> dict[str, torch.Tensor]:
            chosen = balanced_draw(labelled.labels, self.labels_to_add_class, generator)
            return self.losses(self.head(features[chosen]), targets[chosen])

        budget = self.budget(epochs=1, steps_per_epoch=self.growth_steps, learning_rate=self.growth_learning_rate)
        train(self, step, budget, len(labelled))
        with torch.no_grad():
            self.summarise(self.head(features), targets)


def balanced_draw(labels: np.ndarray, per_class: int, generator: np.random.Generator) -> np.ndarray:
    """Positions of equally many clips of each class, drawn with replacement."""
    sizes = np.bincount(labels)
    ranks = np.cumsum(sizes) - sizes + generator.integers(sizes, size=(per_class, len(sizes)))
    return np.asarray(np.argsort(labels, kind="stable")[ranks.ravel()])


def branch_cross_entropy(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """The mean cross-entropy of logits `[B, branches, classes]`, each branch on its own."""
    return functional.cross_entropy(logits.flatten(0, 1), targets.repeat_interleave(logits.shape[1]))
