"""The parts of a feature vector. Backbones import this alone, so that no other code is in their fingerprint."""

from dataclasses import dataclass

# The one stream of a plain array.
ARRAY_STREAM = "array"
MOTION_PATTERNS, MOTION_GRID = MOTION_STREAMS = "motion_patterns", "motion_grid"


@dataclass(frozen=True)
class Stream:
    """A part of a clip's feature vector."""

    name: str
    width: int
    weight: float = 1.0  # its share of the squared distance between clips, relative to the other streams
    branch: str = "main"  # streams of one branch are mixed; a two-stream network keeps its branches apart
