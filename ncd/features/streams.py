"""The parts of a clip's feature vector."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stream:
    name: str
    width: int
    weight: float = 1.0  # its share of the squared distance between clips, relative to the other streams
    branch: str = "main"  # streams of one branch are mixed; a two-stream network keeps its branches apart
