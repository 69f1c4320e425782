"""The free energy of the logits (Liu et al. 2020)."""

import torch

from ncd.open_set.classifier import ClassifierDetector


class Model(ClassifierDetector):
    def score(self, logits: torch.Tensor) -> torch.Tensor:
        return -logits.logsumexp(dim=1)
