"""ODN (Shu et al. 2018), P-ODN's forerunner: triplet thresholds on the activations themselves."""

import torch

from ncd.core.settings import setting
from ncd.methods.base import Outputs
from ncd.methods.open_set.classifier import ClassifierDetector
from ncd.methods.open_set.triplet import TripletThresholds


class Odn(ClassifierDetector):
    """`alpha`, `beta` and `similar_classes` are the α, β and M of eq. 11 in P-ODN's paper."""

    alpha: float = setting(0.5, "odn", ge=0)
    beta: float = setting(0.5, "odn", ge=0)
    similar_classes: int = setting(2, "odn", ge=1)

    def build(self) -> None:
        super().build()
        self.triplet = TripletThresholds(len(self.classes), len(self.encoder.branch_widths))

    def summarise(self, logits: torch.Tensor, targets: torch.Tensor) -> None:
        self.triplet.fit(logits, targets)

    def evidence(self, logits: torch.Tensor) -> Outputs:
        return self.triplet.ratios(logits)

    def calibrate(self, known: Outputs) -> None:
        self.triplet.calibrate(known, self.false_reject_share, None, None)

    def rejects(self, outputs: Outputs) -> torch.Tensor:
        return self.triplet.rejects(outputs)

    def mixture(self, examples: torch.Tensor) -> torch.Tensor:
        """Eq. 11: the mean of all classes' weights, and the mean of those that the examples score highest on."""
        scores = examples.mean(dim=0)
        similar = scores.topk(min(self.similar_classes, scores.shape[1]), dim=1).indices
        everyone = torch.full_like(scores, self.alpha / scores.shape[1])
        return everyone + torch.zeros_like(scores).scatter(1, similar, self.beta / similar.shape[1])
