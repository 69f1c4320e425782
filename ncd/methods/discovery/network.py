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
from ncd.methods.discovery.start import best_of_restarts, head_weights
from ncd.training.clips import BackboneEncoder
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
    restarts: int = setting(32, "network", ge=0, le=1024)
    cluster_start_epochs: int = setting(0, "network", ge=0)
    warmup_epochs: int = setting(10, "network", ge=0)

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

    def clustering_loss(self, logits: torch.Tensor) -> torch.Tensor:
        """The method's own losses on unlabelled clips, from novel logits `[restarts, clips, clusters]`."""
        raise NotImplementedError

    def discover(
        self, data: TrainingSet, step: DiscoveryStep, pretraining_epochs: int = 0, **extras: nn.Module
    ) -> None:
        """Train on the labels alone, then by `step`, whose epochs count from 0. `extras` train but are not kept.

        A backbone that is being trained has no clusters to start from, until it has had some epochs on the labels.
        """
        is_warm = self.encoder.is_frozen or not (self.cluster_start_epochs or self.restarts)
        first = min(max(pretraining_epochs, 0 if is_warm else self.warmup_epochs), self.epochs // 2)
        start = ClusterStart(data)
        if first and isinstance(self.encoder, BackboneEncoder):
            self.encoder.expect(2 * len(self.draw(data, np.random.default_rng(0))))

        def whole_step(epoch: int, generator: np.random.Generator) -> Losses:
            if epoch < first:
                return self.supervised_step(data, generator)
            if not start.is_chosen:
                start.choose(self)
            batch, losses = step(epoch - first, generator)
            if epoch - first >= self.cluster_start_epochs:
                return losses
            taught = start.loss(batch, len(self.classes))
            return losses | {"start": taught, "total": losses["total"] + taught}

        trained = nn.ModuleDict({**dict(self.named_children()), "start": start, **extras}).to(data.inputs.device)
        self.minimise(whole_step, data, trained)

    def novel_outputs(self) -> tuple[nn.Module, torch.Tensor]:
        """What leads from the embedding to the novel outputs that start from clusters, and their weights."""
        assert isinstance(self.head, nn.Linear)
        return nn.Identity(), self.head.weight[len(self.classes) :]

    def supervised_step(self, data: TrainingSet, generator: np.random.Generator) -> Losses:
        return total({"ce": self.run(data, self.draw(data, generator, unlabelled=False), generator).cross_entropy()})


class ClusterStart(nn.Module):
    """A module, so that a checkpoint holds it."""

    is_chosen: torch.Tensor
    clusters: torch.Tensor

    def __init__(self, data: TrainingSet) -> None:
        super().__init__()
        self._data = data
        self.register_buffer("is_chosen", torch.tensor(False))
        self.register_buffer("clusters", torch.full((len(data),), -1))

    @torch.no_grad()
    def choose(self, model: JointNetwork) -> None:
        """k-means' clusters, which `loss` then teaches, or else the best restart's, which become the head's."""
        self.is_chosen.fill_(True)
        if not (model.cluster_start_epochs or model.restarts):
            return
        features, count = encode(model.encoder, self._data.unlabelled), model.novel_count
        if model.cluster_start_epochs:
            clusters = centre_scores(features, kmeans_centres(features, count, model.random_state)).argmax(dim=1)
        else:
            clusters = best_of_restarts(features, count, model.restarts, model.clustering_loss)
            layers, weights = model.novel_outputs()
            weights.copy_(head_weights(layers(model.embedding(features)), clusters, count))
        self.clusters[self._data.targets == UNLABELLED] = clusters

    def loss(self, batch: Batch, known_count: int) -> torch.Tensor:
        targets = self.clusters[batch.positions[batch.labelled_count :]].repeat(2)
        return functional.cross_entropy(batch.unlabelled_logits[:, known_count:], targets)


class CosineHead(nn.Linear):
    def __init__(self, width: int, outputs: int, temperature: float) -> None:
        super().__init__(width, outputs, bias=False)
        self._temperature = temperature

    def forward(self, embeddings: torch.Tensor) -> torch.Tensor:
        unit_weight = functional.normalize(self.weight, dim=1)
        return functional.normalize(embeddings, dim=-1) @ unit_weight.T / self._temperature


def total(terms: dict[str, torch.Tensor], weights: dict[str, float] | None = None) -> dict[str, torch.Tensor]:
    """The terms and their weighted sum. A term with no weight counts once."""
    weighted = [(weights or {}).get(name, 1.0) * term for name, term in terms.items()]
    return terms | {"total": torch.stack(weighted).sum()}
