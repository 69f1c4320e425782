"""Detectors that read the encoder's features directly, and so take a new class without any training."""

import torch

from ncd.open_set.detector import Detector
from ncd.training.data import Encoder, TrainingSet
from ncd.training.loop import History
from ncd.training.method import Settings
from ncd.training.statistics import unit_means


class MeansDetector(Detector):
    means: torch.Tensor

    def __init__(self, encoder: Encoder, classes: list[str], novel_count: int, settings: Settings) -> None:
        super().__init__(encoder, classes, novel_count, settings)
        self.register_buffer("means", torch.zeros(len(classes), encoder.width))

    def remember(self, data: TrainingSet) -> None:
        self.means = unit_means(self.encoded(data.labelled), data.labelled.targets, len(data.classes))

    def learn(self, data: TrainingSet) -> History:
        history = self.train_encoder(data)
        self.remember(data)
        return history

    def add_class(self, name: str, data: TrainingSet) -> None:
        self.classes.append(name)
        self.remember(data)
