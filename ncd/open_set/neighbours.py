"""Nearest neighbours (Sun et al. 2022): a clip is as unknown as its nearest labelled clips are far."""

import torch
from torch.nn import functional

from ncd.open_set.detector import Outputs
from ncd.open_set.means import MeansDetector
from ncd.open_set.params import NeighboursParams
from ncd.training.data import Encoder, TrainingSet
from ncd.training.method import Settings
from ncd.training.statistics import nearest


class Model(MeansDetector):
    clips: torch.Tensor
    labels: torch.Tensor

    def __init__(self, encoder: Encoder, classes: list[str], novel_count: int, settings: Settings) -> None:
        super().__init__(encoder, classes, novel_count, settings)
        self.params = NeighboursParams.model_validate(settings["neighbours"])
        self.register_buffer("clips", torch.zeros(0, encoder.width))
        self.register_buffer("labels", torch.zeros(0, dtype=torch.long))

    def remember(self, data: TrainingSet) -> None:
        self.clips, self.labels = self.encoded(data.labelled), data.labelled.targets

    def judge(self, features: torch.Tensor) -> Outputs:
        cosines, positions = nearest(features, self.clips, self.params.count)
        votes = (functional.one_hot(self.labels[positions], len(self.classes)) * cosines[..., None]).sum(dim=1)
        return {"class": votes.argmax(dim=1), "score": -cosines.mean(dim=1)}
