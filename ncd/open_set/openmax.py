"""OSDN with OpenMax (Bendale and Boult 2016): activations far from their class's mean pass to an unknown class."""

import numpy as np
import torch
from scipy.stats import weibull_min

from ncd.open_set.classifier import ClassifierDetector
from ncd.open_set.params import OpenMaxParams
from ncd.training.data import Encoder
from ncd.training.method import Settings
from ncd.training.statistics import class_means


class Model(ClassifierDetector):
    mean_activations: torch.Tensor
    weibulls: torch.Tensor  # [classes, 2]: the shape and scale of each class's largest distances

    def __init__(self, encoder: Encoder, classes: list[str], novel_count: int, settings: Settings) -> None:
        super().__init__(encoder, classes, novel_count, settings)
        self.params = OpenMaxParams.model_validate(settings["openmax"])
        self.register_buffer("mean_activations", torch.zeros(len(classes), len(classes)))
        self.register_buffer("weibulls", torch.ones(len(classes), 2))

    def summarise(self, logits: torch.Tensor, targets: torch.Tensor) -> None:
        fused = logits.mean(dim=1)
        correct = targets.masked_fill(fused.argmax(dim=1) != targets, -1)
        self.mean_activations = class_means(fused, correct, fused.shape[1])
        distances = (fused - self.mean_activations[targets]).norm(dim=1)
        fits = [self._weibull(distances[correct == label]) for label in range(fused.shape[1])]
        self.weibulls = torch.tensor(fits).to(fused)

    def score(self, logits: torch.Tensor) -> torch.Tensor:
        """OpenMax rejects when the likeliest known class is unlikely, once the unknown class has its share."""
        shape, scale = self.weibulls.T
        outlying = 1 - torch.exp(-((torch.cdist(logits, self.mean_activations) / scale) ** shape))
        revised_count = min(self.params.revised_classes, logits.shape[1])
        rank = logits.argsort(dim=1, descending=True).argsort(dim=1)
        moved = logits * outlying * ((revised_count - rank) / revised_count).clamp(min=0)
        log_p = torch.cat([logits - moved, moved.sum(dim=1, keepdim=True)], dim=1).log_softmax(dim=1)
        return -log_p[:, :-1].amax(dim=1)

    def _weibull(self, distances: torch.Tensor) -> tuple[float, float]:
        tail = np.sort(distances.cpu().double().numpy())[-self.params.tail_size :] + 1e-6
        if len(tail) < 2 or np.ptp(tail) < 1e-6:
            return 1.0, 1.0
        shape, _, scale = weibull_min.fit(tail, floc=0)
        return float(shape), float(scale)
