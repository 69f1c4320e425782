"""Setting thresholds on groups that a model has not seen."""

import numpy as np
import torch

from ncd.training.data import UNLABELLED, TrainingSet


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
