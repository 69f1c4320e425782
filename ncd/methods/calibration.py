"""Setting thresholds on groups that a model has not seen."""

import numpy as np
import torch

from ncd.core.settings import setting
from ncd.methods.base import Method
from ncd.training.data import UNLABELLED, TrainingSet


class CalibratedMethod(Method):
    """Training clips lie closer to their class than new clips do, so thresholds come from left-out groups."""

    false_reject_share: float = setting(0.1, "rejection", gt=0, lt=1)
    calibration_folds: int = setting(4, "rejection", ge=2, le=20)

    def _unseen_fold(self, data: TrainingSet) -> np.ndarray:
        """The clips that a backbone trains without, since training it once for each fold would take too long."""
        folds = [] if self.encoder.is_frozen else calibration_folds(data, self.calibration_folds)
        return folds[0] if folds else np.zeros(len(data), bool)


def calibration_folds(data: TrainingSet, count: int) -> list[np.ndarray]:
    """Masks of whole groups, or of whole performances if the groups are too few. Each leaves every class behind."""
    labelled = data.labels != UNLABELLED
    for units in (data.groups, data.performances):
        # Dealing the units out class by class spreads each class over the folds.
        order = np.lexsort((units, data.labels, ~labelled))
        names, first_seen, inverse = np.unique(units[order], return_index=True, return_inverse=True)
        fold_of = np.empty(len(data), int)
        fold_of[order] = (first_seen.argsort().argsort() % count)[inverse]
        folds = []
        for number in range(min(count, len(names))):
            fold = fold_of == number
            fold &= ~labelled | np.isin(data.labels, data.labels[~fold])
            if (fold & labelled).any():
                folds.append(fold)
        if folds:
            return folds
    return []


def upper_quantile(scores: torch.Tensor, share: float) -> torch.Tensor:
    """The value that a new score exceeds with probability `share` at most, if it comes from the same source."""
    rank = int(np.ceil((len(scores) + 1) * (1 - share)))
    return scores.sort().values[min(rank, len(scores)) - 1].clone()
