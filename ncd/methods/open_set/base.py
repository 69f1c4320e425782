"""What the open-set methods share: calibration on left-out groups, and learning new classes from a few labels."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from ncd.core.settings import setting
from ncd.errors import InputError
from ncd.methods.arguments import training_set
from ncd.methods.base import Outputs, Samples, reproducibly
from ncd.methods.calibration import CalibratedMethod, calibration_folds, upper_quantile
from ncd.methods.oracle import Oracle
from ncd.training.data import UNLABELLED, TrainingSet


class Detector(CalibratedMethod):
    """Classifies the known classes, and rejects what is unlike them.

    `judge` gives `class`, an index into `self.classes`, and `score`, which is larger for what is more unknown.

    Attributes:
        details_: What the method learned, as plain values for figures.
    """

    stream_clips_per_class: int = setting(10, "stream.clips_per_class", ge=1)
    labels_to_add_class: int = setting(5, "stream", ge=1)

    min_classes: ClassVar[int] = 1

    def build(self) -> None:
        self.threshold = torch.zeros(())

    def grow(self, data: TrainingSet) -> None:
        """Learn the last of `data.classes`, which is new. `data` holds every label so far."""
        self.classes = list(data.classes)
        self.learn(data)

    def calibrate(self, known: Outputs) -> None:
        """Set the thresholds from the outputs for known clips that the model giving them had not seen."""
        self.threshold = upper_quantile(known["score"], self.false_reject_share)

    def rejects(self, outputs: Outputs) -> torch.Tensor:
        return outputs["score"] > self.threshold

    def describe(self, data: TrainingSet) -> dict[str, Any]:
        return {}

    def encode(self, data: TrainingSet) -> torch.Tensor:
        """A trained backbone sees each clip once."""
        if self.encoder.is_frozen:
            return super().encode(data)
        keys = np.array(data.inputs.keys)[data.rows]
        if (is_new := ~np.isin(keys, list(self._encoded))).any():
            self._encoded.update(zip(keys[is_new].tolist(), super().encode(data[is_new]), strict=True))
        return torch.stack([self._encoded[key] for key in keys.tolist()])

    def add_classes(
        self,
        X: Samples,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        views: ArrayLike | None = None,
        performances: ArrayLike | None = None,
    ) -> Self:
        """Learn the classes in `y` that are new, from a few rows each. The known classes' rows must be there too."""
        with reproducibly(X):
            data = self._as_training_set(X, y, groups, views, performances)
            for count in range(len(self.classes) + 1, len(data.classes) + 1):
                labels = np.where(data.labels < count, data.labels, UNLABELLED)
                self.grow(replace(data, classes=data.classes[:count], labels=labels))
        return self

    def learn_from_stream(self, oracle: Oracle, X: Samples, y: ArrayLike, **columns: ArrayLike) -> Self:
        """P-ODN's second phase, in which the oracle labels what is rejected. The other arguments are `fit`'s."""
        with reproducibly(X):
            torch.manual_seed(self.random_state)
            self._learn_from_stream(self._as_training_set(X, y, **columns), oracle)
        return self

    def decide(self, features: torch.Tensor) -> Outputs:
        outputs = self._judged_as(features, "class", "score")
        return outputs | {"rejected": self.rejects(outputs)}

    def _learn_from_stream(self, data: TrainingSet, oracle: Oracle) -> None:
        waiting: dict[str, list[int]] = {}
        for row in oracle.stream(self.stream_clips_per_class, self.random_state).tolist():
            with torch.no_grad():
                rejected = self.decide(self.encode(data[data.rows == row]))["rejected"].item()
            if not rejected or (name := oracle.ask(row)) is None:
                continue
            if name in self.classes:
                data = data.with_label([row], name)
                continue
            waiting.setdefault(name, []).append(row)
            if len(waiting[name]) == self.labels_to_add_class:
                data = data.with_label(waiting.pop(name), name)
                self.grow(data)
        # These labels were paid for, and a class learned from too few beats one never learned.
        for name, rows in waiting.items():
            data = data.with_label(rows, name)
            self.grow(data)

    def _as_training_set(self, X: Samples, y: ArrayLike, *columns: Any, **named_columns: Any) -> TrainingSet:
        """With the classes that are known already first, and in their order."""
        check_is_fitted(self)
        data = training_set(self._inputs(X), X, y, *columns, **named_columns)
        if absent := [label for label in self.classes if label not in data.classes]:
            raise InputError(f"y has no row of the known class {absent[0]!r}, which would be forgotten; add some")
        classes = list(dict.fromkeys([*self.classes, *data.classes]))
        numbers = np.array([*map(classes.index, data.classes), UNLABELLED])
        return replace(data, classes=classes, labels=numbers[data.labels])

    def _prepare(self, data: TrainingSet) -> None:
        if not len(data.labelled):
            raise InputError(f"{type(self).__name__} needs labelled rows, and every y is -1")
        if len(data.classes) < self.min_classes:
            raise InputError(f"{type(self).__name__} cannot reject with one known class; Margin and OpenWorld can")

    def _train(self, data: TrainingSet) -> None:
        unseen = self._unseen_fold(data)
        super()._train(data[~unseen])
        if self.encoder.is_frozen:
            folds = calibration_folds(data, self.calibration_folds)
            outputs = [self._trained_copy(data[~fold])._judged(data[fold].labelled) for fold in folds]
        else:
            outputs = [self._judged(data[unseen].labelled)] if unseen.any() else []
        outputs = outputs or [self._judged(data.labelled)]
        self.calibrate({name: torch.cat([part[name] for part in outputs]) for name in outputs[0]})
        self.details_ |= self.describe(data)

    def _trained_copy(self, data: TrainingSet) -> "Detector":
        model: Detector = clone(self)
        model._start(data)
        model.learn(data)
        return model.eval()

    @torch.no_grad()
    def _judged(self, data: TrainingSet) -> Outputs:
        return self._judged_as(self.encode(data), "class", "score")

    def _reset(self) -> None:
        super()._reset()
        self.details_: dict[str, Any] = {}
        self._encoded: dict[str, torch.Tensor] = {}
