"""UNO (Fini et al. 2021): supervised pretraining, then swapped self-labels on several heads, some over-clustering."""

from dataclasses import replace

import numpy as np
import torch
from torch import nn

from ncd.discovery.network import Batch, JointNetwork, Losses, total
from ncd.discovery.params import UnoParams
from ncd.discovery.self_labelling import CosineHead, unified_loss
from ncd.training.data import Encoder, TrainingSet
from ncd.training.loop import History
from ncd.training.method import Settings

PROJECTION_HIDDEN_WIDTH = 256
PROJECTION_WIDTH = 128


class Model(JointNetwork):
    best_head: torch.Tensor

    def __init__(self, encoder: Encoder, classes: list[str], novel_count: int, settings: Settings) -> None:
        super().__init__(encoder, classes, novel_count, settings)
        self.params = UnoParams.model_validate(settings["uno"])
        width = self.network_params.embedding_width
        self.head = CosineHead(width, len(classes), self.params.temperature)
        sizes = [novel_count] * self.params.heads + [novel_count * self.params.overclustering] * self.params.heads
        self.novel_heads = nn.ModuleList(
            nn.Sequential(
                nn.Linear(width, PROJECTION_HIDDEN_WIDTH),
                nn.LayerNorm(PROJECTION_HIDDEN_WIDTH),
                nn.ReLU(),
                nn.Linear(PROJECTION_HIDDEN_WIDTH, PROJECTION_WIDTH),
                CosineHead(PROJECTION_WIDTH, size, self.params.temperature),
            )
            for size in sizes
        )
        self.register_buffer("best_head", torch.zeros((), dtype=torch.long))

    def fit(self, data: TrainingSet) -> History:
        def step(epoch: int, generator: np.random.Generator) -> tuple[Batch, Losses]:
            batch = self.run(data, self.draw(data, generator), generator)
            labels = batch.clips.targets[: batch.labelled_count]
            logits = [torch.cat([batch.logits, head(batch.embeddings)], dim=2) for head in self.novel_heads]
            terms = {
                f"head_{at}": unified_loss(joint, len(self.classes), labels, self.params, swapped=True)
                for at, joint in enumerate(logits)
            }
            # Only the first head starts from clusters; the others stay free to find better ones.
            return replace(batch, logits=logits[0]), total(terms, dict.fromkeys(terms, 1 / len(terms)))

        history = self.discover(data, step, int(self.params.pretraining_share * self.train_params.epochs))
        # By training loss, as the authors do, and never by accuracy.
        self.best_head.fill_(int(np.argmin([history[-1][f"head_{at}"] for at in range(self.params.heads)])))
        return history

    def forward(self, batch: torch.Tensor) -> dict[str, torch.Tensor]:
        outputs = super().forward(batch)
        novel = self.novel_heads[int(self.best_head)](outputs["embedding"])
        return outputs | {"logits": torch.cat([outputs["logits"], novel], dim=1)}
