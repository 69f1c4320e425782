"""What is known about each clip besides its frames: all that a split is drawn from."""

from dataclasses import dataclass
from pathlib import Path

from ncd.pipeline.documents import read_document, write_document

TRAIN, TEST, UNUSED = "train", "test", "unused"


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
