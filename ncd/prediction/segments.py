"""What a prediction says."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Verdict:
    label: str  # a class, or UNKNOWN
    confidence: float  # in the label, from 0 to 1
    best_class: str | None  # the likeliest class, also when the label is UNKNOWN; None if the model has no class


@dataclass(frozen=True)
class TimedVerdict(Verdict):
    """A segment of a video, on the player's clock."""

    start_seconds: float
    end_seconds: float


@dataclass(frozen=True, eq=False)
class Timeline:
    """All that was predicted for one video. A video that is judged whole has one step."""

    video: Path
    segments: list[TimedVerdict]  # in order of time; there are none in pauses and holes
    labels: list[str]  # all that the model can answer, with UNKNOWN last
    step_seconds: np.ndarray  # `[steps, 2]`: the start and the end of each
    probabilities: np.ndarray  # `[steps, labels]`
