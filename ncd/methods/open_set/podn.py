"""P-ODN (arXiv 1905.01851): a prototype and a radius for each class, learned among the logits."""

from typing import Any, Literal

import torch
from torch import nn

from ncd.core.settings import setting
from ncd.methods.base import Outputs
from ncd.methods.open_set.classifier import ClassifierDetector, branch_cross_entropy
from ncd.methods.open_set.triplet import TripletThresholds
from ncd.training.data import TrainingSet, encode
from ncd.training.statistics import class_means

# D takes memory for clips × classes × classes numbers on the way.
CLIPS_AT_ONCE = 4096


def inverse_distances(logits: torch.Tensor, prototypes: torch.Tensor, epsilon: float) -> torch.Tensor:
    """Eq. 4: D `[B, branches, classes]`, from prototypes `[classes, branches, classes]`."""
    offsets = logits[:, :, None] - prototypes.transpose(0, 1)
    return 1 / (offsets.square().sum(dim=3) + epsilon)


def prototype_loss(logits: torch.Tensor, prototypes: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Eq. 3, without the printed minus sign."""
    return (logits - prototypes[targets]).square().sum(dim=2).mean() / 2


def radius_loss(inverses: torch.Tensor, radiuses: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Eq. 6, without the printed minus sign, from radiuses `[classes, branches]`."""
    highest, best = inverses.max(dim=2)
    correct = best == targets[:, None]
    return ((radiuses[targets] - highest).square() * correct).sum() / (2 * correct.sum().clamp(min=1))


class Podn(ClassifierDetector):
    """The settings are the paper's w₁, w₂, ω and the ε of eq. 4. A factor of None is calibrated."""

    prototype_weight: float = setting(0.1, "podn", ge=0)
    radius_weight: float = setting(0.01, "podn", ge=0)
    omega: float = setting(10.0, "podn", ge=0)
    epsilon: float = setting(0.01, "podn", gt=0)
    warmup_share: float = setting(0.25, "podn", ge=0, lt=1)
    reject_factor: float | None = setting(None, "podn", gt=0, le=1)
    gap_factor: float | None = setting(None, "podn", ge=0)
    new_column: Literal["weighted_mean", "divided_by_n"] = setting("weighted_mean", "podn")
    classify_by: Literal["distances", "logits"] = setting("distances", "podn")

    def build(self) -> None:
        super().build()
        class_count, branch_count = len(self.classes), len(self.encoder.branch_widths)
        self.prototypes = nn.Parameter(torch.zeros(class_count, branch_count, class_count))
        self.radiuses = nn.Parameter(torch.zeros(class_count, branch_count))
        self.triplet = TripletThresholds(class_count, branch_count)
        self._warming_up = False

    def start_epoch(self, epoch: int, labelled: TrainingSet) -> None:
        """Logits and prototypes both start at zero, where D is 1/ε. Until the logits part, only eq. 1 trains."""
        was_warming_up = self._warming_up
        self._warming_up = epoch < int(self.warmup_share * self.epochs)
        if was_warming_up and not self._warming_up:
            with torch.no_grad():
                prototypes, radiuses = self._from_means(self.head(encode(self.encoder, labelled)), labelled.targets)
                self.prototypes.copy_(prototypes)
                self.radiuses.copy_(radiuses)

    def losses(self, logits: torch.Tensor, targets: torch.Tensor) -> dict[str, torch.Tensor]:
        inverses = self._inverse_distances(logits)
        terms = {
            "ce": branch_cross_entropy(logits, targets),
            "prototype": prototype_loss(logits, self.prototypes, targets),
            "distance_ce": branch_cross_entropy(inverses, targets),
            "radius": radius_loss(inverses, self.radiuses, targets),
        }
        if self._warming_up:
            return {"ce": terms["ce"], "total": terms["ce"]}
        prototype_total = self.omega * terms["prototype"] + terms["distance_ce"]
        weighted = self.prototype_weight * prototype_total + self.radius_weight * terms["radius"]
        return terms | {"total": terms["ce"] + weighted}

    def summarise(self, logits: torch.Tensor, targets: torch.Tensor) -> None:
        self.triplet.fit(torch.cat([self._inverse_distances(part) for part in logits.split(CLIPS_AT_ONCE)]), targets)

    def evidence(self, logits: torch.Tensor) -> Outputs:
        return self.triplet.ratios(self._inverse_distances(logits))

    def classify(self, logits: torch.Tensor) -> torch.Tensor:
        if self.classify_by == "logits":
            return super().classify(logits)
        return self._inverse_distances(logits).mean(dim=1).argmax(dim=1)

    def calibrate(self, known: Outputs) -> None:
        share = self.false_reject_share
        self.triplet.calibrate(known, share, self.reject_factor, self.gap_factor)

    def rejects(self, outputs: Outputs) -> torch.Tensor:
        return self.triplet.rejects(outputs)

    @torch.no_grad()
    def describe(self, data: TrainingSet) -> dict[str, Any]:
        means, _ = self._from_means(self.head(self.encode(data.labelled)), data.labelled.targets)
        return {
            "prototypes": self.prototypes.mean(dim=1).tolist(),
            "mean_features": means.mean(dim=1).tolist(),
        }

    def mixture(self, examples: torch.Tensor) -> torch.Tensor:
        """Eq. 12."""
        mean_inverses = self._inverse_distances(examples).mean(dim=0)
        shares = mean_inverses / mean_inverses.sum(dim=1, keepdim=True)
        return shares / len(self.classes) if self.new_column == "divided_by_n" else shares

    def make_room(self, logits: torch.Tensor, targets: torch.Tensor) -> None:
        """The new prototype is as high on its own logit, and as low on the others, as the old ones are on average."""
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

    def _inverse_distances(self, logits: torch.Tensor) -> torch.Tensor:
        return inverse_distances(logits, self.prototypes, self.epsilon)

    def _from_means(self, logits: torch.Tensor, targets: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        count = len(self.classes)
        prototypes = class_means(logits.flatten(1), targets, count).unflatten(1, logits.shape[1:])
        distances = (logits - prototypes[targets]).square().sum(dim=2)
        return prototypes, 1 / (class_means(distances, targets, count) + self.epsilon)
