"""What a prediction says."""

from dataclasses import dataclass

UNKNOWN = "unknown"


@dataclass(frozen=True)
class Verdict:
    label: str  # a class, or UNKNOWN
    confidence: float  # in the label, from 0 to 1
    best_class: str | None  # the likeliest class, also when the label is UNKNOWN; None if the model has no class


@dataclass(frozen=True)
class TimedVerdict(Verdict):
    """A segment of a video, timed from its first frame."""

    start_seconds: float
    end_seconds: float
