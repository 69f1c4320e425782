"""UNO as NEV-NCD's paper runs it: one head that labels its own clips and retrains on them, with no swapping."""

import numpy as np

from ncd.discovery.network import Batch, JointNetwork, Losses, total
from ncd.discovery.params import UnoParams
from ncd.discovery.self_labelling import CosineHead, unified_loss
from ncd.training.data import Encoder, TrainingSet
from ncd.training.loop import History
from ncd.training.method import Settings


class Model(JointNetwork):
    def __init__(self, encoder: Encoder, classes: list[str], novel_count: int, settings: Settings) -> None:
        super().__init__(encoder, classes, novel_count, settings)
        self.params = UnoParams.model_validate(settings["uno"])
        self.head = CosineHead(self.network_params.embedding_width, len(classes) + novel_count, self.params.temperature)

    def fit(self, data: TrainingSet) -> History:
        def step(epoch: int, generator: np.random.Generator) -> tuple[Batch, Losses]:
            batch = self.run(data, self.draw(data, generator), generator)
            labels = batch.clips.targets[: batch.labelled_count]
            unified = unified_loss(batch.logits, len(self.classes), labels, self.params, swapped=False)
            return batch, total({"unified": unified})

        return self.discover(data, step)
