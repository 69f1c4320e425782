"""P-ODN (arXiv 1905.01851): a prototype and a radius for each class, learned among the logits."""

from typing import Any

import torch
from torch import nn

from ncd.open_set.classifier import ClassifierDetector, branch_cross_entropy
from ncd.open_set.detector import Outputs
from ncd.open_set.params import PodnParams
from ncd.open_set.triplet import TripletThresholds
from ncd.training.data import Encoder, TrainingSet, encode
from ncd.training.method import Settings
from ncd.training.statistics import class_means

# D takes memory for clips × classes × classes numbers on the way.
CLIPS_AT_ONCE = 4096


def nearness(logits: torch.Tensor, prototypes: torch.Tensor, epsilon: float) -> torch.Tensor:
    """Eq. 4: D `[B, branches, classes]`, from prototypes `[classes, branches, classes]`."""
    offsets = logits[:, :, None] - prototypes.transpose(0, 1)
    return 1 / (offsets.square().sum(dim=3) + epsilon)


def prototype_loss(logits: torch.Tensor, prototypes: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Eq. 3, without the printed minus sign."""
    return (logits - prototypes[targets]).square().sum(dim=2).mean() / 2


def radius_loss(nearnesses: torch.Tensor, radiuses: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Eq. 6, without the printed minus sign, from radiuses `[classes, branches]`."""
    highest, best = nearnesses.max(dim=2)
    correct = best == targets[:, None]
    return ((radiuses[targets] - highest).square() * correct).sum() / (2 * correct.sum().clamp(min=1))


class Model(ClassifierDetector):
    def __init__(self, encoder: Encoder, classes: list[str], novel_count: int, settings: Settings) -> None:
        super().__init__(encoder, classes, novel_count, settings)
        self.params = PodnParams.model_validate(settings["podn"])
        branch_count = len(encoder.branch_widths)
        self.prototypes = nn.Parameter(torch.zeros(len(classes), branch_count, len(classes)))
        self.radiuses = nn.Parameter(torch.zeros(len(classes), branch_count))
        self.triplet = TripletThresholds(len(classes), branch_count)
        self._warming_up = False

    def start_epoch(self, epoch: int, labelled: TrainingSet) -> None:
        """Logits and prototypes both start at zero, where D is 1/ε. Until the logits part, only eq. 1 trains."""
        was_warming_up = self._warming_up
        self._warming_up = epoch < int(self.params.warmup_share * self.train_params.epochs)
        if was_warming_up and not self._warming_up:
            with torch.no_grad():
                prototypes, radiuses = self._from_means(self.head(encode(self.encoder, labelled)), labelled.targets)
                self.prototypes.copy_(prototypes)
                self.radiuses.copy_(radiuses)

    def losses(self, logits: torch.Tensor, targets: torch.Tensor) -> dict[str, torch.Tensor]:
        nearnesses = self._nearness(logits)
        terms = {
            "ce": branch_cross_entropy(logits, targets),
            "prototype": prototype_loss(logits, self.prototypes, targets),
            "distance_ce": branch_cross_entropy(nearnesses, targets),
            "radius": radius_loss(nearnesses, self.radiuses, targets),
        }
        if self._warming_up:
            return {"ce": terms["ce"], "total": terms["ce"]}
        prototype_total = self.params.omega * terms["prototype"] + terms["distance_ce"]
        weighted = self.params.prototype_weight * prototype_total + self.params.radius_weight * terms["radius"]
        return terms | {"total": terms["ce"] + weighted}

    def summarise(self, logits: torch.Tensor, targets: torch.Tensor) -> None:
        self.triplet.fit(torch.cat([self._nearness(part) for part in logits.split(CLIPS_AT_ONCE)]), targets)

    def evidence(self, logits: torch.Tensor) -> Outputs:
        return self.triplet.ratios(self._nearness(logits))

    def calibrate(self, known: Outputs) -> None:
        share = self.rejection.false_reject_share
        self.triplet.calibrate(known, share, self.params.reject_factor, self.params.gap_factor)

    def rejects(self, outputs: Outputs) -> torch.Tensor:
        return self.triplet.rejects(outputs)

    @torch.no_grad()
    def describe(self, data: TrainingSet) -> dict[str, Any]:
        means, _ = self._from_means(self.head(self.encoded(data.labelled)), data.labelled.targets)
        return {
            "prototypes": self.prototypes.mean(dim=1).tolist(),
            "mean_features": means.mean(dim=1).tolist(),
        }

    def mixture(self, examples: torch.Tensor) -> torch.Tensor:
        """Eq. 12."""
        mean_nearness = self._nearness(examples).mean(dim=0)
        shares = mean_nearness / mean_nearness.sum(dim=1, keepdim=True)
        return shares / len(self.classes) if self.params.new_column == "divided_by_n" else shares

    def grow(self, logits: torch.Tensor, targets: torch.Tensor) -> None:
        """Old prototypes gain a coordinate, and the new class a prototype: an old one with the roles swapped."""
        prototypes, radiuses = self._from_means(logits, targets)
        old = self.prototypes.transpose(0, 1)
        own = old.diagonal(dim1=1, dim2=2).mean(dim=1)
        other = (old.sum(dim=(1, 2)) - own * old.shape[1]) / max(old.shape[1] * (old.shape[1] - 1), 1)
        prototypes[:] = other[:, None]
        prototypes[:-1, :, :-1] = self.prototypes
        prototypes[-1, :, -1] = own
        radiuses[:-1] = self.radiuses
        radiuses[-1] = self.radiuses.mean(dim=0)
        self.prototypes, self.radiuses = nn.Parameter(prototypes), nn.Parameter(radiuses)

    def _nearness(self, logits: torch.Tensor) -> torch.Tensor:
        return nearness(logits, self.prototypes, self.params.epsilon)

    def _from_means(self, logits: torch.Tensor, targets: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        count = len(self.classes)
        prototypes = class_means(logits.flatten(1), targets, count).unflatten(1, logits.shape[1:])
        distances = (logits - prototypes[targets]).square().sum(dim=2)
        return prototypes, 1 / (class_means(distances, targets, count) + self.params.epsilon)
