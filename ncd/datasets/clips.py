"""What is known of a clip besides its frames: as its dataset lists it, and once its bytes are hashed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ncd.core.files import read_document, write_document
from ncd.video.files import Skipped

TRAIN, TEST, UNUSED = "train", "test", "unused"
# Only while a dataset is read: these clips train beside test clips, and otherwise stand in for them.
VALIDATION = "validation"


@dataclass(frozen=True)
class Annotation:
    """One clip. It has several groups or performances only if it stands for byte-identical copies."""

    key: str
    path: str  # as in `Media`
    recording: str  # shared by the segments of one file
    label: str | None
    disputed: bool  # its copies have different labels, so no split uses it
    view: str
    groups: list[str]
    performances: list[str]
    subsets: list[str]  # for each fold that the dataset defines: TRAIN, TEST, UNUSED, or "" if it does not say


def write_annotations(path: Path, clips: list[Annotation]) -> None:
    write_document(path, clips=[vars(clip) for clip in clips])


def read_annotations(path: Path) -> list[Annotation]:
    return [Annotation(**fields) for fields in read_document(path)["clips"]]


@dataclass(frozen=True)
class Listed:
    path: str  # relative to the resolved `data.root`, with forward slashes
    label: str | None = None
    group: str = ""
    view: str = ""
    performance: str = ""
    subsets: tuple[str, ...] = ()  # as in `Annotation`
    start_seconds: float | None = None
    end_seconds: float | None = None


@dataclass
class Listing:
    """A dataset's clips, and all that its owner should know of how they were found."""

    clips: list[Listed] = field(default_factory=list)
    layout: list[str] = field(default_factory=list)  # how the folder was read, a sentence each
    warnings: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    def extend(self, other: "Listing") -> None:
        for name, items in vars(other).items():
            getattr(self, name).extend(items)


def listed_from_rows(rows: Iterable[Mapping[str, str]]) -> list[Listed]:
    """Clips whose files need not exist: `path`, and optionally `label`, `group`, `view` and `performance`."""
    return [
        Listed(
            path=row["path"],
            label=row.get("label") or None,
            group=row.get("group", ""),
            view=row.get("view", ""),
            performance=row.get("performance", ""),
        )
        for row in rows
    ]
