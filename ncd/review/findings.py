"""What the open-world loop found among the clips, which are named by key."""

from dataclasses import asdict, dataclass
from pathlib import Path

from ncd.core.files import read_document, write_document

FINDINGS_FILE = "findings.json"
FINDINGS_FORMAT = 2


@dataclass(frozen=True)
class Cluster:
    """A set of clips that had no label in the dataset and belong to no known class."""

    name: str | None  # the user's, which may be IGNORED or that of another cluster or of a known class
    clips: list[str]  # from the most typical to the most doubtful
    nearest_known: str | None
    similarity: float  # the cosine between its mean and that class's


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
    component: int  # an index into the known classes followed by the clusters
    labelled: bool


@dataclass(frozen=True)
class Findings:
    known: list[KnownClass]
    clusters: list[Cluster]  # largest first
    suggestions: list[str]  # the clips most worth labelling next, best first
    points: list[Point]

    def save(self, folder: Path) -> None:
        write_document(folder / FINDINGS_FILE, FINDINGS_FORMAT, **asdict(self))

    @classmethod
    def load(cls, folder: Path) -> "Findings":
        # By position, because format 1 has the same fields under other names.
        known, clusters, suggestions, points = read_document(folder / FINDINGS_FILE, FINDINGS_FORMAT).values()
        return cls(
            [KnownClass(*fields.values()) for fields in known],
            [Cluster(*fields.values()) for fields in clusters],
            suggestions,
            [Point(*fields.values()) for fields in points],
        )
