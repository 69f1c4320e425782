"""View invariance: a discriminator that the embedding learns to defeat (eq. 10, 11), and pairs across cameras."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ncd.methods.base import ScaledLinear
from ncd.training.data import TrainingSet

DISCRIMINATOR_WIDTH = 128


class ViewAdversary(nn.Module):
    def __init__(self, embedding_width: int, view_count: int) -> None:
        super().__init__()
        self.discriminator = nn.Sequential(
            ScaledLinear(embedding_width, DISCRIMINATOR_WIDTH),
            nn.ReLU(),
            nn.Linear(DISCRIMINATOR_WIDTH, view_count),
        )

    def forward(self, embeddings: torch.Tensor, views: torch.Tensor) -> dict[str, torch.Tensor]:
        """The discriminator's loss, which moves only it, and the encoder's, which moves only the embeddings.

        The encoder aims at a discriminator that guesses evenly, where eq. 11 as printed aims at view 0.
        """
        unit = functional.normalize(embeddings, dim=1)
        held_still = {name: weight.detach() for name, weight in self.discriminator.named_parameters()}
        guesses = torch.func.functional_call(self.discriminator, held_still, unit)
        return {
            "discriminator": functional.cross_entropy(self.discriminator(unit.detach()), views),
            "adversary": -guesses.log_softmax(dim=1).mean(),
        }


def label_spans_views(data: TrainingSet) -> np.ndarray:
    """Which clips share their label, or lack of one, with clips of another view.

    For the rest the view is given away by the action, which the encoder could hide only by forgetting it.
    """
    labels, view_counts = np.unique(np.unique([data.labels, data.views], axis=1)[0], return_counts=True)
    return np.isin(data.labels, labels[view_counts > 1])


class OtherViews:
    """Finds each clip's performance as another camera saw it."""

    def __init__(self, data: TrainingSet) -> None:
        _, self._performances = data.performance_index()
        self._order = np.argsort(self._performances, kind="stable")
        self._sizes = np.bincount(self._performances)
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._ranks = np.argsort(self._order) - self._starts[self._performances]

    def partners(self, positions: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """For each position in the data another of the same performance, or itself if there is none."""
        performances = self._performances[positions]
        sizes = self._sizes[performances]
        steps = 1 + generator.integers(np.maximum(sizes - 1, 1))
        return np.asarray(self._order[self._starts[performances] + (self._ranks[positions] + steps) % sizes])
