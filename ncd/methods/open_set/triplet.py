"""The triplet thresholds of ODN and P-ODN (eq. 8 to 10), on confidences `[B, branches, classes]`."""

import torch
from torch import nn
from torch.nn import functional

from ncd.methods.base import Outputs
from ncd.methods.calibration import upper_quantile
from ncd.training.statistics import class_means

# A class is tuned until its few examples sit on its prototype, and its other clips get only part of the way.
ADDED_CLASS_LEVEL = 0.3


class TripletThresholds(nn.Module):
    """Each branch has its own η and δ for each class. Branches are fused as the mean of their ratios to them."""

    accept: torch.Tensor  # η, [classes, branches]
    gap: torch.Tensor  # δ before its factor ρ
    reject_factor: torch.Tensor  # ε
    gap_factor: torch.Tensor  # ρ

    def __init__(self, class_count: int, branch_count: int) -> None:
        super().__init__()
        self._first_class_count = class_count
        self.register_buffer("accept", torch.ones(class_count, branch_count))
        self.register_buffer("gap", torch.ones(class_count, branch_count))
        self.register_buffer("reject_factor", torch.zeros(()))
        self.register_buffer("gap_factor", torch.zeros(()))

    def fit(self, confidences: torch.Tensor, targets: torch.Tensor) -> None:
        """Eq. 8 and 10: means over each class's correctly classified clips."""
        first, gap, best = _top_two(confidences)
        count = confidences.shape[2]
        correct = torch.where(best == targets[:, None], best, -1)
        for name, values in (("accept", first), ("gap", gap)):
            columns = [class_means(values[:, [at]], correct[:, at], count) for at in range(values.shape[1])]
            means = torch.cat(columns, dim=1)
            measured = means > 0
            measured[self._first_class_count :] = False
            typical = means.masked_fill(~measured, torch.nan).nanmedian(dim=0).values.nan_to_num(1.0)
            setattr(self, name, torch.where(measured, means, ADDED_CLASS_LEVEL * typical))

    def ratios(self, confidences: torch.Tensor) -> Outputs:
        first, gap, best = _top_two(confidences)
        highest = (confidences / self.accept.T).amax(dim=2).mean(dim=1)
        return {
            "score": -highest,
            "accept_ratio": (first / self.accept.gather(0, best)).mean(dim=1),
            "gap_ratio": (gap / self.gap.gather(0, best)).mean(dim=1),
        }

    def calibrate(self, known: Outputs, share: float, reject_factor: float | None, gap_factor: float | None) -> None:
        """The factors that are not given are set so that ε rejects half of `share` of these clips and ρ the rest."""
        self.reject_factor.fill_(-upper_quantile(known["score"], share / 2) if reject_factor is None else reject_factor)
        gaps = known["gap_ratio"].masked_fill(known["accept_ratio"] > 1, torch.inf)
        gaps = gaps.masked_fill(-known["score"] < self.reject_factor, 0)
        self.gap_factor.fill_(-upper_quantile(-gaps, share).clamp(min=-1) if gap_factor is None else gap_factor)

    def rejects(self, ratios: Outputs) -> torch.Tensor:
        """Accept above η. Reject when every class is below its μ = εη. Between them, accept a gap of δ or more."""
        doubtful = (-ratios["score"] < self.reject_factor) | (ratios["gap_ratio"] < self.gap_factor)
        return doubtful & (ratios["accept_ratio"] <= 1)


def _top_two(confidences: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The highest confidence, its lead over the second, and its class."""
    # A lone class leads a confidence of zero.
    padded = functional.pad(confidences, (0, 1)) if confidences.shape[2] == 1 else confidences
    values = padded.topk(2, dim=2).values
    return values[..., 0], values[..., 0] - values[..., 1], confidences.argmax(dim=2)
