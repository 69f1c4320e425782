"""A drawn split, in two parts: what methods may see, and the truth that is kept from them."""

from dataclasses import asdict, dataclass
from pathlib import Path

from ncd.pipeline.documents import read_document, write_document


@dataclass(frozen=True)
class TrainingClip:
    """Groups and performances are numbered, because their names often hold the class."""

    key: str
    label: int | None  # an index into `Split.known`; None if the clip is unlabelled or its class is hidden
    group: int
    performance: int  # shared by synchronous views
    view: int


@dataclass(frozen=True)
class Split:
    """All that a method may know. Clips are sorted by key, so their order tells nothing."""

    known: list[str]
    hidden_class_count: int
    train: list[TrainingClip]
    held_out: list[str]  # keys of the clips to score: test or validation, by `split.evaluate_on`
    mixed_pool: list[str]  # keys of labelled clips that lose their label when the open-world loop is benchmarked


def write_split(path: Path, split: Split) -> None:
    write_document(path, **asdict(split))


def read_split(path: Path) -> Split:
    fields = read_document(path)
    fields["train"] = [TrainingClip(**clip) for clip in fields["train"]]
    return Split(**fields)


def write_truth(path: Path, labels: dict[str, str]) -> None:
    """Save the true class of each clip that has one, by key."""
    write_document(path, labels=labels)


def read_truth(path: Path) -> dict[str, str]:
    return dict(read_document(path)["labels"])
