"""ODN (Shu et al. 2018), P-ODN's forerunner: triplet thresholds on the activations themselves."""

import torch

from ncd.open_set.classifier import ClassifierDetector
from ncd.open_set.detector import Outputs
from ncd.open_set.params import OdnParams
from ncd.open_set.triplet import TripletThresholds
from ncd.training.data import Encoder
from ncd.training.method import Settings


class Model(ClassifierDetector):
    def __init__(self, encoder: Encoder, classes: list[str], novel_count: int, settings: Settings) -> None:
        super().__init__(encoder, classes, novel_count, settings)
        self.triplet = TripletThresholds(len(classes), len(encoder.branch_widths))

    def summarise(self, logits: torch.Tensor, targets: torch.Tensor) -> None:
        self.triplet.fit(logits, targets)

    def evidence(self, logits: torch.Tensor) -> Outputs:
        return self.triplet.ratios(logits)

    def calibrate(self, known: Outputs) -> None:
        self.triplet.calibrate(known, self.rejection.false_reject_share, None, None)

    def rejects(self, outputs: Outputs) -> torch.Tensor:
        return self.triplet.rejects(outputs)

    def mixture(self, examples: torch.Tensor) -> torch.Tensor:
        """Eq. 11: the mean of all classes' weights, and the mean of those that the examples score highest on."""
        params = OdnParams.model_validate(self.settings["odn"])
        scores = examples.mean(dim=0)
        similar = scores.topk(min(params.similar_classes, scores.shape[1]), dim=1).indices
        everyone = torch.full_like(scores, params.alpha / scores.shape[1])
        return everyone + torch.zeros_like(scores).scatter(1, similar, params.beta / similar.shape[1])
