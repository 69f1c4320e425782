"""SimGCD (Wen, Zhao and Qi 2023): cosine prototypes, taught by their own sharpened outputs on another copy."""

import numpy as np
import torch
from torch.nn import functional

from ncd.core.settings import setting
from ncd.methods.discovery.losses import contrast
from ncd.methods.discovery.network import Batch, CosineHead, JointNetwork, Losses, total
from ncd.training.data import TrainingSet

TEMPERATURE = 0.1
# The teacher's temperature falls between these over that share of the epochs.
TEACHER_TEMPERATURES, TEACHER_WARMUP_SHARE = (0.07, 0.04), 0.15
SUPERVISED_TEMPERATURE, INSTANCE_TEMPERATURE = 0.07, 1.0


class SimGcd(JointNetwork):
    """Like the other methods it is told that unlabelled clips are novel, so its teacher picks among those outputs."""

    supervised_weight: float = setting(0.35, "simgcd", ge=0, le=1)
    mean_entropy_weight: float = setting(2.0, "simgcd", ge=0)

    def build(self) -> None:
        super().build()
        self.head = CosineHead(self.embedding_width, len(self.classes) + self.novel_count, TEMPERATURE)

    def clustering_loss(self, logits: torch.Tensor) -> torch.Tensor:
        teacher = (logits.detach() * TEMPERATURE / TEACHER_TEMPERATURES[1]).softmax(dim=-1)
        distillation = -(teacher * logits.log_softmax(dim=-1)).sum(dim=-1).mean(dim=-1)
        return distillation - self.mean_entropy_weight * _entropy_of_mean(logits)

    def learn(self, data: TrainingSet) -> None:
        def step(epoch: int, generator: np.random.Generator) -> tuple[Batch, Losses]:
            batch = self.run(data, self.draw(data, generator), generator)
            rest = 1 - self.supervised_weight
            weights = {"ce": self.supervised_weight, "category": self.supervised_weight}
            weights |= {"distillation": rest, "instance": rest, "mean_entropy": -rest * self.mean_entropy_weight}
            return batch, total(self._losses(batch, epoch), weights)

        self.discover(data, step)

    def _losses(self, batch: Batch, epoch: int) -> Losses:
        count, known = batch.labelled_count, len(self.classes)
        temperature = np.interp(epoch, (0, TEACHER_WARMUP_SHARE * self.epochs), TEACHER_TEMPERATURES)
        teacher = batch.logits[:, count:, known:].detach().flip(0).flatten(0, 1) * TEMPERATURE / temperature
        (queries, keys), labels = batch.embeddings, batch.clips.targets[:count]
        own_copy, same_class = torch.eye(len(keys), dtype=torch.bool, device=keys.device), labels[:, None] == labels
        return {
            "ce": batch.cross_entropy(),
            "category": contrast(queries[:count], keys[:count], same_class, ~same_class, SUPERVISED_TEMPERATURE),
            "instance": contrast(queries, keys, own_copy, ~own_copy, INSTANCE_TEMPERATURE),
            "distillation": functional.cross_entropy(
                batch.unlabelled_logits, functional.pad(teacher.softmax(dim=1), (known, 0))
            ),
            "mean_entropy": _entropy_of_mean(batch.unlabelled_logits[:, known:]),
        }


def _entropy_of_mean(logits: torch.Tensor) -> torch.Tensor:
    """Largest when the clips, along the last axis but one, use all outputs alike."""
    return torch.as_tensor(torch.special.entr(logits.softmax(dim=-1).mean(dim=-2)).sum(dim=-1))
