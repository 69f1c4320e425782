"""NEV-NCD (arXiv 2304.07354): negative learning, entropy and variance regularisation, trained in one stage.

Logits are `[clips, known + novel]`, and each loss is a mean over clips.
"""

from typing import Literal

import numpy as np
import torch
from torch.nn import functional

from ncd.core.settings import setting
from ncd.methods.discovery.losses import ABSENT, category_and_instance_contrast
from ncd.methods.discovery.network import Batch, JointNetwork, Losses, total
from ncd.methods.discovery.views import OtherViews, ViewAdversary, label_spans_views
from ncd.training.data import TrainingSet


class NevNcd(JointNetwork):
    """Each `lambda_*` weighs one loss, and multiplies the schedule of eq. 12 or 13.

    View invariance is off by default. `lambda_adversary=1.0, cross_view_positives=True, view_whitening=10.0`
    turns it on.
    """

    lambda_ce: float = setting(1.0, "loss", ge=0)
    lambda_cl: float = setting(1.0, "loss", ge=0)
    lambda_nl: float = setting(1.0, "loss", ge=0)
    lambda_h: float = setting(1.0, "loss", ge=0)
    lambda_var: float = setting(1.0, "loss", ge=0)
    lambda_mse: float = setting(1.0, "loss", ge=0)
    schedule: Literal["paper", "constant"] = setting("paper", "loss")
    temperature: float = setting(0.05, "loss", gt=0)
    sharpening: float = setting(0.1, "loss", gt=0)
    negatives: int | None = setting(None, "loss", ge=1)
    variance_of: Literal["logits", "probabilities"] = setting("logits", "loss")
    entropy_over: Literal["all", "novel"] = setting("all", "loss")
    lambda_adversary: float = setting(0.0, "views", ge=0)
    cross_view_positives: bool = setting(False, "views")
    view_whitening: float = setting(0.0, "views.whitening", ge=0)

    def view_whitening_strength(self) -> float:
        return self.between_views + self.view_whitening

    def learn(self, data: TrainingSet) -> None:
        other_views = OtherViews(data)
        in_several_views = label_spans_views(data)
        adversary = ViewAdversary(self.embedding_width, int(data.views.max()) + 1)

        def step(epoch: int, generator: np.random.Generator) -> tuple[Batch, Losses]:
            positions = self.draw(data, generator)
            partners = other_views.partners(positions, generator) if self.cross_view_positives else None
            batch = self.run(data, positions, generator, partners)
            terms = self._losses(batch, generator)
            if self.lambda_adversary and (judged := np.tile(in_several_views[positions], 2)).any():
                seen_from = data.views[np.concatenate([positions, positions if partners is None else partners])]
                embeddings = batch.embeddings.flatten(0, 1)[judged]
                terms |= adversary(embeddings, torch.as_tensor(seen_from[judged], device=embeddings.device))
            return batch, total(terms, self.loss_weights(epoch))

        self.discover(data, step, adversary=adversary)

    def clustering_loss(self, logits: torch.Tensor) -> torch.Tensor:
        return self.lambda_h * entropy(logits) + self.lambda_var * self._variance(logits, 0)

    def loss_weights(self, epoch: int) -> dict[str, float]:
        """The λ of eq. 9 in an epoch counted from 0."""
        rising, falling = (0.2 + 0.5 * epoch, max(0, 1 - 0.01 * epoch) + 0.5) if self.schedule == "paper" else (1, 1)
        return {
            "ce": self.lambda_ce * falling,
            "cl": self.lambda_cl * rising,
            "nl": self.lambda_nl * rising,
            "h": self.lambda_h,
            "var": self.lambda_var * rising,
            "mse": self.lambda_mse,
            "adversary": self.lambda_adversary,
        }

    def _losses(self, batch: Batch, generator: np.random.Generator) -> Losses:
        known_count = len(self.classes)
        logits = batch.unlabelled_logits
        return {
            "ce": batch.cross_entropy(),
            "cl": category_and_instance_contrast(
                batch.embeddings, batch.clips.labels, self.temperature, self.negatives, generator
            ),
            "nl": negative_learning(logits, known_count),
            "h": entropy(logits if self.entropy_over == "all" else logits[:, known_count:]),
            "var": self._variance(logits, known_count),
            "mse": consistency(*batch.embeddings[:, batch.labelled_count :]),
        }

    def _variance(self, logits: torch.Tensor, known_count: int) -> torch.Tensor:
        outputs = logits if self.variance_of == "logits" else logits.softmax(dim=-1)
        return variance(outputs[..., known_count:], self.sharpening)


def negative_learning(logits: torch.Tensor, known_count: int) -> torch.Tensor:
    """Eq. 3: −Σ log(1 − p) over the known classes, to which an unlabelled clip does not belong."""
    log_p = logits.log_softmax(dim=1)
    # 1 − p rounds to zero for the likeliest class alone, so its complement is summed from the others.
    is_top = functional.one_hot(log_p.argmax(dim=1), logits.shape[1]).bool()
    others = log_p.masked_fill(is_top, ABSENT)
    log_complement = torch.where(is_top, others.logsumexp(dim=1, keepdim=True), torch.log1p(-others.exp()))
    return -log_complement[:, :known_count].sum(dim=1).mean()


def entropy(logits: torch.Tensor) -> torch.Tensor:
    """Eq. 4."""
    log_p = logits.log_softmax(dim=-1)
    return -(log_p.exp() * log_p).sum(dim=-1).mean(dim=-1)


def consistency(embeddings: torch.Tensor, copies: torch.Tensor) -> torch.Tensor:
    """Eq. 7, at unit length, where it cannot be met by shrinking the embedding."""
    difference = functional.normalize(embeddings, dim=1) - functional.normalize(copies, dim=1)
    return difference.square().sum(dim=1).mean()


def variance(novel_outputs: torch.Tensor, sharpening: float) -> torch.Tensor:
    """Eq. 8: each sharpened output should vary across the batch as a face of a fair die does.

    The error is relative to that target, about 1/U, or it would vanish beside the other losses as U grows.
    """
    faces = novel_outputs.shape[-1]
    if faces == 1:
        return novel_outputs.new_zeros(())
    spread = (novel_outputs / sharpening).softmax(dim=-1).var(dim=-2, correction=0)
    return (spread / ((faces - 1) / faces**2) - 1).square().mean(dim=-1)
