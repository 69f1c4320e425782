"""OSDN with OpenMax (Bendale and Boult 2016): activations far from their class's mean pass to an unknown class."""

import numpy as np
import torch
from scipy.stats import weibull_min
from torch.nn import functional

from ncd.core.settings import setting
from ncd.methods.base import Outputs
from ncd.methods.open_set.classifier import ClassifierDetector
from ncd.training.statistics import class_means

EUCLIDEAN_DIVISOR = 200


class OpenMax(ClassifierDetector):
    """A Weibull is fitted to each class's `tail_size` largest distances, and revises the top `revised_classes`."""

    tail_size: int = setting(5, "openmax", ge=2)
    revised_classes: int = setting(10, "openmax", ge=1)

    def build(self) -> None:
        super().build()
        self.mean_activations = torch.zeros(len(self.classes), len(self.classes))
        self.weibulls = torch.ones(len(self.classes), 2)  # each class's shape and scale

    def summarise(self, logits: torch.Tensor, targets: torch.Tensor) -> None:
        fused = logits.mean(dim=1)
        correct = targets.masked_fill(fused.argmax(dim=1) != targets, -1)
        self.mean_activations = class_means(fused, correct, fused.shape[1])
        # An added class has no held-out clips, so it takes the others' usual tail.
        usual = self.weibulls.median(dim=0).values.expand(fused.shape[1] - len(self.weibulls), 2)
        self.weibulls = torch.cat([self.weibulls, usual])

    def evidence(self, logits: torch.Tensor) -> Outputs:
        fused = logits.mean(dim=1)
        distances = self._distances(fused)
        return {"logits": fused, "distances": distances, "score": self._unknown_score(fused, distances)}

    def calibrate(self, known: Outputs) -> None:
        """The tails are those of held-out clips: beside the training clips, every new clip is an outlier."""
        fits = [self._weibull(known["distances"][known["class"] == at, at]) for at in range(len(self.classes))]
        self.weibulls = torch.tensor(fits).to(self.weibulls)
        super().calibrate({"score": self._unknown_score(known["logits"], known["distances"])})

    def _unknown_score(self, logits: torch.Tensor, distances: torch.Tensor) -> torch.Tensor:
        """OpenMax rejects when the likeliest known class is unlikely, once the unknown class has its share."""
        shape, scale = self.weibulls.T
        outlying = 1 - torch.exp(-((distances / scale) ** shape))
        revised_count = min(self.revised_classes, logits.shape[1])
        rank = logits.argsort(dim=1, descending=True).argsort(dim=1)
        moved = logits * outlying * ((revised_count - rank) / revised_count).clamp(min=0)
        log_p = torch.cat([logits - moved, moved.sum(dim=1, keepdim=True)], dim=1).log_softmax(dim=1)
        return -log_p[:, :-1].amax(dim=1)

    def _distances(self, logits: torch.Tensor) -> torch.Tensor:
        """The authors' blend of Euclidean and cosine distance to each class's mean."""
        cosines = functional.cosine_similarity(logits[:, None], self.mean_activations, dim=2)
        return torch.cdist(logits, self.mean_activations) / EUCLIDEAN_DIVISOR + (1 - cosines).clamp(min=0)

    def _weibull(self, distances: torch.Tensor) -> tuple[float, float]:
        tail = np.sort(distances.cpu().double().numpy())[-self.tail_size :] + 1e-6
        if len(tail) < 2 or np.ptp(tail) < 1e-6:
            return 1.0, 1.0
        shape, _, scale = weibull_min.fit(tail, floc=0)
        return float(shape), float(scale)
