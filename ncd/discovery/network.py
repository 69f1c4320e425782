"""The network that NEV-NCD and the methods it is compared with share, and the batches that they train on."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from ncd.discovery.params import NetworkParams
from ncd.training.data import UNLABELLED, Encoder, TrainingSet
from ncd.training.method import Method, ScaledLinear, Settings


@dataclass(frozen=True)
class Batch:
    """Labelled clips, then unlabelled ones. Tensors are `[2, clips, ...]`, for two augmented copies."""

    clips: TrainingSet
    labelled_count: int
    embeddings: torch.Tensor
    logits: torch.Tensor

    @property
    def labelled_logits(self) -> torch.Tensor:
        return self.logits[:, : self.labelled_count].flatten(0, 1)

    @property
    def unlabelled_logits(self) -> torch.Tensor:
        return self.logits[:, self.labelled_count :].flatten(0, 1)

    @property
    def targets(self) -> torch.Tensor:
        """The classes of `labelled_logits`."""
        return self.clips.targets[: self.labelled_count].repeat(2)


class JointNetwork(Method):
    """The encoder f, an embedding h with ReLU, and one head g over the known and then the novel classes."""

    def __init__(self, encoder: Encoder, classes: list[str], novel_count: int, settings: Settings) -> None:
        super().__init__(encoder, classes, novel_count, settings)
        self.network_params = NetworkParams.model_validate(settings["network"])
        width = self.network_params.embedding_width
        self.embedding = nn.Sequential(ScaledLinear(encoder.width, width), nn.ReLU())
        self.head = nn.Linear(width, len(classes) + novel_count)

    def forward(self, batch: torch.Tensor) -> dict[str, torch.Tensor]:
        embedding = self.embedding(self.encoder(batch))
        return {"logits": self.head(embedding), "embedding": embedding}

    def draw(self, data: TrainingSet, generator: np.random.Generator) -> np.ndarray:
        """Positions in `data`: a batch of labelled clips, then enough unlabelled ones to show each novel class."""
        wanted = (self.train_params.batch_size, self.network_params.unlabelled_per_class * self.novel_count)
        pools = (np.flatnonzero(data.labels != UNLABELLED), np.flatnonzero(data.labels == UNLABELLED))
        return np.concatenate(
            [
                generator.choice(pool, min(count, len(pool)), replace=False)
                for pool, count in zip(pools, wanted, strict=True)
            ]
        )

    def run(self, clips: TrainingSet, generator: np.random.Generator, partners: TrainingSet | None = None) -> Batch:
        """The second copy shows the `partners`, if there are any, in place of the same clips."""
        if partners is None:
            outputs = self(clips.augmented(generator, copies=2))
        else:
            outputs = self(torch.cat([clips.augmented(generator), partners.augmented(generator)]))
        embeddings, logits = (outputs[name].unflatten(0, (2, -1)) for name in ("embedding", "logits"))
        return Batch(clips, int((clips.labels != UNLABELLED).sum()), embeddings, logits)
