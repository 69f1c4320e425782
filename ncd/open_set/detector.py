"""What the open-set methods share: calibration on held-out groups, and the incremental phase."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from ncd.open_set.oracle import Oracle
from ncd.open_set.params import RejectionParams, StreamParams
from ncd.training.calibration import calibration_folds, upper_quantile
from ncd.training.data import Encoder, TrainingSet, encode
from ncd.training.loop import History
from ncd.training.method import Method, Settings, new_method

Outputs = dict[str, torch.Tensor]


class Detector(Method):
    """Its outputs are `class`, `score` (larger means more unknown), `rejected` and `embedding`."""

    threshold: torch.Tensor

    def __init__(self, encoder: Encoder, classes: list[str], novel_count: int, settings: Settings) -> None:
        super().__init__(encoder, classes, novel_count, settings)
        self.rejection = RejectionParams.model_validate(settings["rejection"])
        self.shows_progress = True
        # For each class that was added, how much of each earlier class it started from.
        self.new_class_mixtures: dict[str, list[float]] = {}
        self._encoded: dict[int, torch.Tensor] = {}
        self.register_buffer("threshold", torch.zeros(()))

    def learn(self, data: TrainingSet) -> History:
        """Learn everything but the thresholds."""
        raise NotImplementedError

    def judge(self, features: torch.Tensor) -> Outputs:
        """`class`, `score` and whatever else the thresholds read, from the encoder's output."""
        raise NotImplementedError

    def add_class(self, name: str, data: TrainingSet) -> None:
        """`data` holds every label so far; the new class is the last of its classes."""
        raise NotImplementedError

    def calibrate(self, known: Outputs) -> None:
        """Set the thresholds from the outputs for known clips that the model giving them had not seen."""
        self.threshold = upper_quantile(known["score"], self.rejection.false_reject_share)

    def rejects(self, outputs: Outputs) -> torch.Tensor:
        return outputs["score"] > self.threshold

    def describe(self, data: TrainingSet) -> dict[str, Any]:
        """What the first phase learned, for the figures."""
        return {}

    def forward(self, batch: torch.Tensor) -> Outputs:
        return self.decide(self.encoder(batch))

    def decide(self, features: torch.Tensor) -> Outputs:
        outputs = self.judge(features)
        return {"embedding": features, **outputs, "rejected": self.rejects(outputs)}

    def fit(self, data: TrainingSet) -> History:
        """Training clips lie closer to their class than new clips do, so thresholds come from unseen groups."""
        folds = calibration_folds(data, self.rejection.calibration_folds)
        if self.encoder.is_frozen:
            history = self.learn(data)
            outputs = [self._understudy(data[~fold])._judged(data[fold].labelled) for fold in folds]
        else:
            # Training a backbone once for each fold would take too long, so it goes without one of them.
            history = self.learn(data[~folds[0]] if folds else data)
            outputs = [self._judged(data[fold].labelled) for fold in folds[:1]]
        outputs = outputs or [self._judged(data.labelled)]
        self.calibrate({name: torch.cat([part[name] for part in outputs]) for name in outputs[0]})
        return history

    def learn_new_classes(self, data: TrainingSet, oracle: Oracle) -> None:
        """P-ODN's second phase: each clip of the stream that is rejected gets a label, until a class has enough."""
        params = StreamParams.model_validate(self.settings["stream"])
        waiting: dict[str, list[int]] = {}
        for row in oracle.stream(params.clips_per_class, self.train_params.seed).tolist():
            with torch.no_grad():
                rejected = self.decide(self.encoded(data[data.rows == row]))["rejected"].item()
            if not rejected or (name := oracle.ask(row)) is None:
                continue
            if name in self.classes:
                data = with_label(data, [row], name)
                continue
            waiting.setdefault(name, []).append(row)
            if len(waiting[name]) == params.labels_to_add_class:
                data = with_label(data, waiting.pop(name), name)
                self.add_class(name, data)
        # These labels were paid for, and a class learned from too few beats one never learned.
        for name, rows in waiting.items():
            data = with_label(data, rows, name)
            self.add_class(name, data)

    def encoded(self, data: TrainingSet) -> torch.Tensor:
        """The trained encoder's output for each plain clip. A backbone sees each clip once."""
        if self.encoder.is_frozen:
            return encode(self.encoder, data)
        if len(new := data[~np.isin(data.rows, list(self._encoded))]):
            self._encoded.update(zip(new.rows.tolist(), encode(self.encoder, new), strict=True))
        return torch.stack([self._encoded[row] for row in data.rows.tolist()])

    def _understudy(self, data: TrainingSet) -> "Detector":
        model = new_method(type(self), data, self.novel_count, self.settings)
        model.shows_progress = False
        model.learn(data)
        return model.eval()

    @torch.no_grad()
    def _judged(self, data: TrainingSet) -> Outputs:
        return self.judge(self.encoded(data))


def with_label(data: TrainingSet, rows: list[int], name: str) -> TrainingSet:
    classes = data.classes if name in data.classes else [*data.classes, name]
    return replace(data, classes=classes, labels=np.where(np.isin(data.rows, rows), classes.index(name), data.labels))
