"""The closed-set baseline: told which clips are new, given the same few labels of each, and trained from scratch."""

import torch

from ncd.open_set.classifier import ClassifierDetector, GrowingHead
from ncd.open_set.detector import with_label
from ncd.open_set.oracle import Oracle
from ncd.open_set.params import StreamParams
from ncd.training.data import TrainingSet
from ncd.training.loop import History


class Model(ClassifierDetector):
    """It has no detector and so rejects everything, which is also the floor for the F-score."""

    def fit(self, data: TrainingSet) -> History:
        return self.learn(data)

    def score(self, logits: torch.Tensor) -> torch.Tensor:
        return logits.new_ones(len(logits))

    def learn_new_classes(self, data: TrainingSet, oracle: Oracle) -> None:
        params = StreamParams.model_validate(self.settings["stream"])
        for row in oracle.examples(params.labels_to_add_class, self.classes, self.train_params.seed).tolist():
            data = with_label(data, [row], str(oracle.ask(row)))
        self.classes = list(data.classes)
        self.encoder = data.inputs.new_encoder(data)
        self.head = GrowingHead(self.encoder.branch_widths, len(self.classes)).to(data.inputs.device)
        self.learn(data)
