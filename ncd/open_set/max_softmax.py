"""Maximum softmax probability (Hendrycks and Gimpel 2017)."""

import torch

from ncd.open_set.classifier import ClassifierDetector


class Model(ClassifierDetector):
    def score(self, logits: torch.Tensor) -> torch.Tensor:
        return -logits.log_softmax(dim=1).amax(dim=1)
