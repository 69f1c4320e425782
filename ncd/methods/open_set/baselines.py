"""The usual baselines: detectors that read class means, neighbours or logits, and one that has no detector."""

import numpy as np
import torch
from torch.nn import functional

from ncd.core.settings import setting
from ncd.methods.base import Outputs
from ncd.methods.open_set.base import Detector
from ncd.methods.open_set.classifier import ClassifierDetector, balanced_draw
from ncd.methods.oracle import Oracle
from ncd.training.data import TrainingSet
from ncd.training.statistics import nearest, unit_means


class ClassMean(Detector):
    """Nearest class mean: a clip is as unknown as its cosine to the nearest known class is small."""

    def learn(self, data: TrainingSet) -> None:
        self.means = unit_means(self.encode(data.labelled), data.labelled.targets, len(data.classes))

    def judge(self, features: torch.Tensor) -> Outputs:
        cosines, classes = (features @ self.means.T).max(dim=1)
        return {"class": classes, "score": -cosines}


class Neighbours(Detector):
    """Nearest neighbours (Sun et al. 2022): a clip is as unknown as its nearest labelled clips are far."""

    n_neighbours: int = setting(5, "neighbours.count", ge=1)

    def learn(self, data: TrainingSet) -> None:
        # A class that was added later lies partly off the axes, and its shorter vectors would lose every vote.
        self.clips, self.labels = functional.normalize(self.encode(data.labelled)), data.labelled.targets

    def judge(self, features: torch.Tensor) -> Outputs:
        cosines, positions = nearest(features, self.clips, self.n_neighbours)
        votes = (functional.one_hot(self.labels[positions], len(self.classes)) * cosines[..., None]).sum(dim=1)
        return {"class": votes.argmax(dim=1), "score": -cosines.mean(dim=1)}


class MaxSoftmax(ClassifierDetector):
    """Maximum softmax probability (Hendrycks and Gimpel 2017)."""

    def score_logits(self, logits: torch.Tensor) -> torch.Tensor:
        return -logits.log_softmax(dim=1).amax(dim=1)


class MaxLogit(ClassifierDetector):
    """Maximum logit (Vaze et al. 2022)."""

    def score_logits(self, logits: torch.Tensor) -> torch.Tensor:
        return -logits.amax(dim=1)


class Energy(ClassifierDetector):
    """The free energy of the logits (Liu et al. 2020)."""

    def score_logits(self, logits: torch.Tensor) -> torch.Tensor:
        return -logits.logsumexp(dim=1)


class ClosedSet(ClassifierDetector):
    """Told which clips are new, given the same few labels of each, and trained from scratch.

    It has no detector and so rejects everything, which is also the floor for the F-score.
    """

    min_classes = 1

    def score_logits(self, logits: torch.Tensor) -> torch.Tensor:
        return logits.new_ones(len(logits))

    def draw(self, labelled: TrainingSet, generator: np.random.Generator) -> TrainingSet:
        """Balanced, as the other methods' tuning is, or its few clips of each new class would hardly be seen."""
        drawn = balanced_draw(labelled.labels, -(-self.batch_size // len(self.classes)), generator)
        return labelled[generator.permutation(drawn)[: self.batch_size]]

    def _train(self, data: TrainingSet) -> None:
        self.learn(data)

    def _learn_from_stream(self, data: TrainingSet, oracle: Oracle) -> None:
        for row in oracle.examples(self.labels_to_add_class, self.classes, self.random_state).tolist():
            data = data.with_label([row], str(oracle.ask(row)))
        self._assemble(data.inputs.new_encoder(data, self.between_views), data.classes)
        self.to(data.inputs.device).learn(data)
