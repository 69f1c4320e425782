"""Nearest class mean: a clip is as unknown as its cosine to the nearest known class is small."""

import torch

from ncd.open_set.detector import Outputs
from ncd.open_set.means import MeansDetector


class Model(MeansDetector):
    def judge(self, features: torch.Tensor) -> Outputs:
        cosines, classes = (features @ self.means.T).max(dim=1)
        return {"class": classes, "score": -cosines}
