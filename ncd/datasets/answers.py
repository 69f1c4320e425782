"""What a person has said, by kind of act. The labels file holds it by key, and a model takes it by row."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

Clip = TypeVar("Clip", bound=Hashable)

_PLACEHOLDER = re.compile(r"\(cluster ([0-9]{1,9})\)")


@dataclass(frozen=True)
class Answers(Generic[Clip]):
    """Each field maps to names.

    Attributes:
        labels: On a typical clip it names the cluster, and on a doubtful one it corrects that clip.
        clips: Each is of that clip alone, and outranks all else. "(ignore)" leaves the clip out of training.
        clusters: Each names the cluster around its clip. Different names in one cluster divide it between them.
        classes: New names for the dataset's own classes.
    """

    labels: dict[Clip, Any] = field(default_factory=dict)
    clips: dict[Clip, Any] = field(default_factory=dict)
    clusters: dict[Clip, Any] = field(default_factory=dict)
    classes: dict[Any, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return sum(map(len, vars(self).values()))

    def by_row(self, rows: Mapping[Clip, int]) -> "Answers[int]":
        """Without those on clips that have no row."""
        labels, clips, clusters = (
            {rows[clip]: name for clip, name in named.items() if clip in rows}
            for named in (self.labels, self.clips, self.clusters)
        )
        return Answers(labels, clips, clusters, self.classes)


def placeholder(number: int) -> str:
    """Stands for a cluster with no name, so that one can be split or merged before it has any."""
    return f"(cluster {number})"


def placeholder_number(name: object) -> int | None:
    found = _PLACEHOLDER.fullmatch(str(name))
    return int(found[1]) if found else None
