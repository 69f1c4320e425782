"""UNO (Fini et al. 2021): cosine heads, trained on labels that Sinkhorn-Knopp spreads evenly over the clusters."""

from dataclasses import replace

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ncd.core.settings import setting
from ncd.methods.base import Outputs
from ncd.methods.discovery.network import Batch, CosineHead, JointNetwork, Losses, total
from ncd.training.data import TrainingSet

PROJECTION_HIDDEN_WIDTH = 256
PROJECTION_WIDTH = 128


class UnoSingle(JointNetwork):
    """UNO as NEV-NCD's paper runs it: one head that labels its own clips and retrains on them, with no swapping."""

    temperature: float = setting(0.1, "uno", gt=0)
    sinkhorn_epsilon: float = setting(0.05, "uno", gt=0)
    sinkhorn_iterations: int = setting(3, "uno", ge=1)

    def build(self) -> None:
        super().build()
        self.head = CosineHead(self.embedding_width, self._head_width(), self.temperature)

    def learn(self, data: TrainingSet) -> None:
        def step(epoch: int, generator: np.random.Generator) -> tuple[Batch, Losses]:
            batch = self.run(data, self.draw(data, generator), generator)
            labels = batch.clips.targets[: batch.labelled_count]
            return batch, total({"unified": self.unified_loss(batch.logits, labels, swapped=False)})

        self.discover(data, step)

    def clustering_loss(self, logits: torch.Tensor) -> torch.Tensor:
        return -(self._guesses(logits) * logits.log_softmax(dim=-1)).sum(dim=-1).mean(dim=-1)

    def unified_loss(self, logits: torch.Tensor, labels: torch.Tensor, swapped: bool) -> torch.Tensor:
        """One cross-entropy over all outputs, from logits `[2, clips, outputs]` whose first clips have `labels`.

        The other clips get soft labels from their own copy or, if `swapped`, from the other copy.
        """
        targets, known_count = torch.zeros_like(logits), len(self.classes)
        targets[:, torch.arange(len(labels)), labels] = 1
        guesses = self._guesses(logits[:, len(labels) :, known_count:])
        targets[:, len(labels) :, known_count:] = guesses.flip(0) if swapped else guesses
        return functional.cross_entropy(logits.flatten(0, 1), targets.flatten(0, 1))

    def _guesses(self, novel_logits: torch.Tensor) -> torch.Tensor:
        return sinkhorn(novel_logits * self.temperature, self.sinkhorn_epsilon, self.sinkhorn_iterations)

    def _head_width(self) -> int:
        return len(self.classes) + self.novel_count


class Uno(UnoSingle):
    """As published: supervised pretraining, then swapped self-labels on several heads, some over-clustering."""

    heads: int = setting(4, "uno", ge=1)
    overclustering: int = setting(3, "uno", ge=2)
    pretraining_share: float = setting(0.25, "uno", ge=0, lt=1)

    def build(self) -> None:
        super().build()
        sizes = [self.novel_count] * self.heads + [self.novel_count * self.overclustering] * self.heads
        self.novel_heads = nn.ModuleList(
            nn.Sequential(
                nn.Linear(self.embedding_width, PROJECTION_HIDDEN_WIDTH),
                nn.LayerNorm(PROJECTION_HIDDEN_WIDTH),
                nn.ReLU(),
                nn.Linear(PROJECTION_HIDDEN_WIDTH, PROJECTION_WIDTH),
                CosineHead(PROJECTION_WIDTH, size, self.temperature),
            )
            for size in sizes
        )
        self.best_head = torch.zeros((), dtype=torch.long)

    def learn(self, data: TrainingSet) -> None:
        def step(epoch: int, generator: np.random.Generator) -> tuple[Batch, Losses]:
            batch = self.run(data, self.draw(data, generator), generator)
            labels = batch.clips.targets[: batch.labelled_count]
            logits = [torch.cat([batch.logits, head(batch.embeddings)], dim=2) for head in self.novel_heads]
            terms = {f"head_{at}": self.unified_loss(joint, labels, swapped=True) for at, joint in enumerate(logits)}
            # Only the first head starts from clusters; the others stay free to find better ones.
            return replace(batch, logits=logits[0]), total(terms, dict.fromkeys(terms, 1 / len(terms)))

        self.discover(data, step, int(self.pretraining_share * self.epochs))
        # By training loss, as the authors do, and never by accuracy.
        self.best_head.fill_(int(np.argmin([self.history_[-1][f"head_{at}"] for at in range(self.heads)])))

    def novel_outputs(self) -> tuple[nn.Module, torch.Tensor]:
        *layers, last = self.novel_heads[0].children()
        assert isinstance(last, CosineHead)
        return nn.Sequential(*layers), last.weight

    def judge(self, features: torch.Tensor) -> Outputs:
        outputs = super().judge(features)
        novel = self.novel_heads[int(self.best_head)](outputs["embedding"])
        return outputs | {"logits": torch.cat([outputs["logits"], novel], dim=1)}

    def _head_width(self) -> int:
        return len(self.classes)


@torch.no_grad()
def sinkhorn(cosines: torch.Tensor, epsilon: float, iterations: int) -> torch.Tensor:
    """Soft labels `[..., clips, clusters]` whose rows sum to one and whose columns tend to equal sums."""
    log_plan = cosines / epsilon
    for _ in range(iterations):
        log_plan = log_plan.log_softmax(dim=-2).log_softmax(dim=-1)
    return log_plan.exp()
