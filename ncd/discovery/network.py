"""The network that NEV-NCD and the methods it is compared with share, and the batches that they train on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ncd.discovery.params import NetworkParams
from ncd.training.clustering import closeness, joint_centres, kmeans_centres
from ncd.training.data import UNLABELLED, Encoder, TrainingSet, encode
from ncd.training.loop import History, train
from ncd.training.method import Method, ScaledLinear, Settings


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


class JointNetwork(Method):
    """The encoder f, an embedding h with ReLU, and one head g over the known and then the novel classes."""

    def __init__(self, encoder: Encoder, classes: list[str], novel_count: int, settings: Settings) -> None:
        super().__init__(encoder, classes, novel_count, settings)
        self.network_params = NetworkParams.model_validate(settings["network"])
        width = self.network_params.embedding_width
        self.embedding = nn.Sequential(ScaledLinear(encoder.width, width), nn.ReLU())
        self.head: nn.Module = nn.Linear(width, len(classes) + novel_count)

    def forward(self, batch: torch.Tensor) -> dict[str, torch.Tensor]:
        embedding = self.embedding(self.encoder(batch))
        return {"logits": self.head(embedding), "embedding": embedding}

    def draw(self, data: TrainingSet, generator: np.random.Generator, unlabelled: bool = True) -> np.ndarray:
        """Positions in `data`: a batch of labelled clips, then enough unlabelled ones to show each novel class."""
        wanted = (
            self.train_params.batch_size,
            self.network_params.unlabelled_per_class * self.novel_count * unlabelled,
        )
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
        self, data: TrainingSet, step: DiscoveryStep, pretraining_epochs: int = 0, **aids: nn.Module
    ) -> History:
        """Train on the labels alone, and then by `step`, whose epochs count from there. `aids` train but are not kept.

        A backbone that is being trained has no clusters to start from, until it has had some epochs on the labels.
        """
        start_epochs = self.network_params.cluster_start_epochs
        first = max(pretraining_epochs, 0 if self.encoder.is_frozen else start_epochs)
        first = min(first, self.train_params.epochs // 2)
        start = ClusterStart(data, range(start_epochs))

        def whole_step(epoch: int, generator: np.random.Generator) -> Losses:
            if epoch < first:
                return self.supervised_step(data, generator)
            batch, losses = step(epoch - first, generator)
            taught = start(self, batch, epoch - first)
            return losses | taught | {"total": losses["total"] + taught.get("start", 0)}

        trained = nn.ModuleDict({**dict(self.named_children()), "start": start, **aids}).to(data.inputs.device)
        return train(trained, whole_step, self.train_params, len(data), self.name)

    def supervised_step(self, data: TrainingSet, generator: np.random.Generator) -> Losses:
        return total({"ce": self.run(data, self.draw(data, generator, unlabelled=False), generator).cross_entropy()})


class ClusterStart(nn.Module):
    """Teaches the novel outputs k-means' clusters for the first epochs of discovery.

    Self-labelling losses lock in the first grouping they meet, so a random start gives a random result.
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
            centres = kmeans_centres(unlabelled, model.novel_count, model.train_params.seed)
            self.clusters = closeness(features, centres).argmax(dim=1)
        targets = self.clusters[batch.positions[batch.labelled_count :]].repeat(2)
        return {"start": functional.cross_entropy(batch.unlabelled_logits[:, len(model.classes) :], targets)}


class ClusteredEmbedding(JointNetwork):
    """For methods that learn no novel outputs: theirs are k-means centres in the trained embedding."""

    centres: torch.Tensor

    def __init__(self, encoder: Encoder, classes: list[str], novel_count: int, settings: Settings) -> None:
        super().__init__(encoder, classes, novel_count, settings)
        self.head = nn.Linear(self.network_params.embedding_width, len(classes))
        self.register_buffer("centres", torch.zeros(len(classes) + novel_count, self.network_params.embedding_width))

    def cluster(self, data: TrainingSet) -> None:
        embeddings = functional.normalize(encode(nn.Sequential(self.encoder, self.embedding), data), dim=1)
        self.centres = joint_centres(embeddings, data, self.novel_count, self.train_params.seed)

    def forward(self, batch: torch.Tensor) -> dict[str, torch.Tensor]:
        embedding = self.embedding(self.encoder(batch))
        return {"logits": closeness(functional.normalize(embedding, dim=1), self.centres), "embedding": embedding}


def total(terms: dict[str, torch.Tensor], weights: dict[str, float] | None = None) -> dict[str, torch.Tensor]:
    """The terms and their weighted sum. A term with no weight counts once."""
    weighted = [(weights or {}).get(name, 1.0) * term for name, term in terms.items()]
    return terms | {"total": torch.stack(weighted).sum()}
