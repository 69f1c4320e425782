"""The network that NEV-NCD and the methods it is compared with share, and the batches that they train on."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ncd.discovery.params import NetworkParams
from ncd.training.clustering import closeness, joint_centres, kmeans_centres
from ncd.training.data import UNLABELLED, Encoder, TrainingSet, encode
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


class ClusterStart:
    """Teaches the novel outputs k-means' clusters for the first epochs.

    Self-labelling losses lock in the first grouping they meet, so a random start gives a random result.
    A backbone that is still being trained has no clusters yet, and starts at random.
    """

    def __init__(self, model: JointNetwork, data: TrainingSet) -> None:
        self._known_count = len(model.classes)
        self._epochs = model.network_params.cluster_start_epochs if model.encoder.is_frozen else 0
        if self._epochs:
            features = encode(model.encoder, data)
            centres = kmeans_centres(features[data.labels == UNLABELLED], model.novel_count, model.train_params.seed)
            self._clusters = closeness(features, centres).argmax(dim=1)

    def losses(self, batch: Batch, epoch: int) -> dict[str, torch.Tensor]:
        if epoch >= self._epochs:
            return {}
        targets = self._clusters[batch.positions[batch.labelled_count :]].repeat(2)
        return {"start": functional.cross_entropy(batch.unlabelled_logits[:, self._known_count :], targets)}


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
