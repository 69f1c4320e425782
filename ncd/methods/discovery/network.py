"""The network that NEV-NCD and the methods it is compared with share, and the batches that they train on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ncd.core.settings import setting
from ncd.methods.base import Outputs, ScaledLinear
from ncd.methods.clustering import centre_scores, kmeans_centres
from ncd.methods.discovery.base import Discovery
from ncd.training.data import UNLABELLED, TrainingSet, encode


@dataclass(frozen=True)
class Batch:
    """Labelled clips, then unlabelled ones. Tensors are `[2, clips, ...]`, for two augmented copies."""

    positions: np.ndarray  # in the training set
    clips: TrainingSet
    labelled_count: int
    embeddings: torch.Tensor
    logits: torch.Tensor

    @property
    def unlabelled_logits(self) -> torch.Tensor:
        return self.logits[:, self.labelled_count :].flatten(0, 1)

    def cross_entropy(self) -> torch.Tensor:
        """Eq. 2."""
        count = self.labelled_count
        return functional.cross_entropy(self.logits[:, :count].flatten(0, 1), self.clips.targets[:count].repeat(2))


Losses = dict[str, torch.Tensor]
DiscoveryStep = Callable[[int, np.random.Generator], tuple[Batch, Losses]]


class JointNetwork(Discovery):
    """The encoder f, an embedding h with ReLU, and one head g over the known and then the novel classes."""

    embedding_width: int = setting(1000, "network", ge=1)
    unlabelled_per_class: int = setting(10, "network", ge=2)
    cluster_start_epochs: int = setting(10, "network", ge=0)

    trains_encoder = True

    def build(self) -> None:
        self.embedding = nn.Sequential(ScaledLinear(self.encoder.width, self.embedding_width), nn.ReLU())
        self.head: nn.Module = nn.Linear(self.embedding_width, len(self.classes) + self.novel_count)

    def judge(self, features: torch.Tensor) -> Outputs:
        embedding = self.embedding(features)
        return {"logits": self.head(embedding), "embedding": embedding}

    def draw(self, data: TrainingSet, generator: np.random.Generator, unlabelled: bool = True) -> np.ndarray:
        """Positions in `data`: a batch of labelled clips, then enough unlabelled ones to show each novel class."""
        wanted = self.batch_size, self.unlabelled_per_class * self.novel_count * unlabelled
        pools = (np.flatnonzero(data.labels != UNLABELLED), np.flatnonzero(data.labels == UNLABELLED))
        draws = [
            generator.choice(pool, min(n, len(pool)), replace=False) for pool, n in zip(pools, wanted, strict=True)
        ]
        return np.concatenate(draws)

    def run(
        self,
        data: TrainingSet,
        positions: np.ndarray,
        generator: np.random.Generator,
        partners: np.ndarray | None = None,
    ) -> Batch:
        """The second copy shows the clips at the `partners`' positions, if they are given."""
        clips = data[positions]
        if partners is None:
            inputs = clips.augmented(generator, copies=2)
        else:
            inputs = torch.cat([clips.augmented(generator), data[partners].augmented(generator)])
        embeddings = self.embedding(self.encoder(inputs)).unflatten(0, (2, -1))
        return Batch(positions, clips, int((clips.labels != UNLABELLED).sum()), embeddings, self.head(embeddings))

    def discover(
        self, data: TrainingSet, step: DiscoveryStep, pretraining_epochs: int = 0, **extras: nn.Module
    ) -> None:
        """Train on the labels alone, then by `step`, whose epochs count from 0. `extras` train but are not kept.

        A backbone that is being trained has no clusters to start from, until it has had some epochs on the labels.
        """
        start_epochs = self.cluster_start_epochs
        first = max(pretraining_epochs, 0 if self.encoder.is_frozen else start_epochs)
        first = min(first, self.epochs // 2)
        start = ClusterStart(data, range(start_epochs))

        def whole_step(epoch: int, generator: np.random.Generator) -> Losses:
            if epoch < first:
                return self.supervised_step(data, generator)
            batch, losses = step(epoch - first, generator)
            taught = start(self, batch, epoch - first)
            return losses | taught | {"total": losses["total"] + taught.get("start", 0)}

        trained = nn.ModuleDict({**dict(self.named_children()), "start": start, **extras}).to(data.inputs.device)
        self.minimise(whole_step, data, trained)

    def supervised_step(self, data: TrainingSet, generator: np.random.Generator) -> Losses:
        return total({"ce": self.run(data, self.draw(data, generator, unlabelled=False), generator).cross_entropy()})


class ClusterStart(nn.Module):
    """Teaches the novel outputs k-means' clusters for the first epochs of discovery.

    Self-labelling losses lock in the first clustering they meet, so a random start gives a random result.
    """

    clusters: torch.Tensor

    def __init__(self, data: TrainingSet, epochs: range) -> None:
        super().__init__()
        self._data, self._epochs = data, epochs
        self.register_buffer("clusters", torch.full((len(data),), -1))

    def forward(self, model: JointNetwork, batch: Batch, epoch: int) -> dict[str, torch.Tensor]:
        if epoch not in self._epochs:
            return {}
        if self.clusters[0] < 0:
            features = encode(model.encoder, self._data)
            unlabelled = features[self._data.targets == UNLABELLED]
            centres = kmeans_centres(unlabelled, model.novel_count, model.random_state)
            self.clusters = centre_scores(features, centres).argmax(dim=1)
        targets = self.clusters[batch.positions[batch.labelled_count :]].repeat(2)
        return {"start": functional.cross_entropy(batch.unlabelled_logits[:, len(model.classes) :], targets)}


def total(terms: dict[str, torch.Tensor], weights: dict[str, float] | None = None) -> dict[str, torch.Tensor]:
    """The terms and their weighted sum. A term with no weight counts once."""
    weighted = [(weights or {}).get(name, 1.0) * term for name, term in terms.items()]
    return terms | {"total": torch.stack(weighted).sum()}
