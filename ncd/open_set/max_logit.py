"""Maximum logit (Vaze et al. 2022)."""

import torch

from ncd.open_set.classifier import ClassifierDetector


class Model(ClassifierDetector):
    def score(self, logits: torch.Tensor) -> torch.Tensor:
        return -logits.amax(dim=1)
