"""What the loop found, as the report reads it. Clips are named by key."""

from dataclasses import dataclass
from pathlib import Path

from ncd.pipeline.documents import read_document

FINDINGS_FILE = "findings.json"


@dataclass(frozen=True)
class Group:
    """A set of clips that had no label in the dataset and belong to no known class."""

    name: str | None  # the user's, which may be IGNORED or that of another group or of a known class
    clips: list[str]  # from the most typical to the most doubtful
    nearest_known: str | None
    likeness: float  # the cosine between its mean and that class's


@dataclass(frozen=True)
class KnownClass:
    name: str
    labelled: int
    recognised: list[str]  # unlabelled clips taken for this class, from the most typical to the most doubtful


@dataclass(frozen=True)
class Point:
    """A clip on the map."""

    key: str
    x: float
    y: float
    component: int  # an index into the known classes followed by the groups
    labelled: bool


@dataclass(frozen=True)
class Findings:
    known: list[KnownClass]
    groups: list[Group]  # largest first
    suggestions: list[str]  # the clips most worth labelling next, best first
    points: list[Point]

    @classmethod
    def load(cls, folder: Path) -> "Findings":
        fields = read_document(folder / FINDINGS_FILE)
        return cls(
            [KnownClass(**known) for known in fields["known"]],
            [Group(**group) for group in fields["groups"]],
            fields["suggestions"],
            [Point(**point) for point in fields["points"]],
        )
