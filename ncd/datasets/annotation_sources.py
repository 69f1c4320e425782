"""Several subjects, tiers or observations of one video: which are read, and whether they agree."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ncd.core.tables import read_lines
from ncd.datasets.clips import Listed, Listing
from ncd.datasets.names import caseless, folded, means_no_class, name_some
from ncd.datasets.observations import Observation, Playing
from ncd.errors import NcdError

CHOICE_FILE = "chosen.txt"


@dataclass(frozen=True, eq=False)
class Source:
    """One subject of one observation, or one tier of one file."""

    path: Path
    name: str  # the file's path under the root
    observation: Observation
    subject_word: str
    subject: str
    playing: tuple[tuple[Playing, str], ...]  # the videos that were found, and where

    @property
    def within(self) -> str:
        observation = f"observation {self.observation.name!r}, " if self.observation.name else ""
        return f"{observation}{self.subject_word} {self.subject!r}"

    @property
    def record_names(self) -> set[str]:
        return {caseless(name.strip()) for name in (self.observation.name, self.path.name, self.name)}


class Placed(NamedTuple):
    clip: Listed
    moments: tuple[float, float]  # as annotated, so that a point event has no length
    source: Source


def choice_file(root: Path, name: str) -> Path | None:
    """The nearest one, from the annotation file's folder up to the root."""
    return next((file for folder in Path(name).parents if (file := root / folder / CHOICE_FILE).is_file()), None)


def chosen(sources: list[Source], root: Path, listing: Listing) -> list[Source]:
    files = {name: choice_file(root, name) for name in {source.name for source in sources}}
    by_choice = defaultdict(list)
    for source in sources:
        by_choice[files[source.name]].append(source)
    kept = by_choice.pop(None, [])
    for file, own in by_choice.items():
        assert file
        lines = {caseless(line.strip()): line.strip() for line in read_lines(file) if line.strip()}
        unknown = lines.keys() - {name for each in own for name in (caseless(each.subject.strip()), *each.record_names)}
        if unknown:
            problem = f"names no subject, tier, observation or file with events: {name_some(lines[k] for k in unknown)}"
            if unknown == lines.keys():
                raise NcdError(f"{file} {problem}; there are {name_some({source.subject for source in own})}")
            listing.warnings.append(f"{file} {problem}")
        kept += _named(own, set(lines))
        listing.layout.append(f"{file.relative_to(root).as_posix()!r} chooses {name_some(lines.values())}.")
    return kept


def _named(sources: list[Source], names: set[str]) -> list[Source]:
    """Named subjects or tiers are the only ones read. A named observation or file displaces others of its videos."""
    named = {source for source in sources if caseless(source.subject.strip()) in names}
    words = {source.subject_word for source in named}
    sources = [source for source in sources if source in named or source.subject_word not in words]
    taken = {video for source in sources if source.record_names & names for _, video in source.playing}
    return [s for s in sources if s.record_names & names or taken.isdisjoint(video for _, video in s.playing)]


def refuse_clashes(placed: Iterable[Placed]) -> None:
    """One source may overlap itself, but for two labels on the very same span. Two sources must agree."""
    by_video: dict[str, dict[tuple[float, float, str], list[Placed]]] = defaultdict(lambda: defaultdict(list))
    for span in placed:
        if not means_no_class(label := span.clip.label or ""):
            by_video[span.clip.path][*span.moments, folded(label)].append(span)
    for spans in by_video.values():
        ongoing: list[tuple[float, float, str]] = []
        for key in sorted(spans):
            start, end, label = key
            ongoing = [other for other in ongoing if other[1] > start or other[0] == start]
            for other in (other for other in ongoing if other[2] != label):
                ours, theirs = ({span.source for span in spans[each]} for each in (key, other))
                if ours.isdisjoint(theirs):
                    raise NcdError(_disagreement(spans[other][0], spans[key][0]))
                if other[:2] == (start, end):
                    raise NcdError(
                        _two_labels(spans[other][0], spans[key][0], min(ours & theirs, key=lambda s: s.name))
                    )
            ongoing.append(key)


def _two_labels(first: Placed, second: Placed, source: Source) -> str:
    return (
        f"{source.path}, {source.within}: {first.clip.path!r} is both {first.clip.label!r} and {second.clip.label!r} "
        f"on the very same span, from {max(second.moments[0], 0):.10g} s; keep one"
    )


def _disagreement(first: Placed, second: Placed) -> str:
    one, other = first.source, second.source
    if one.subject != other.subject and one.observation.name == other.observation.name:
        kind, names = one.subject_word, (one.subject, other.subject)
    elif one.name != other.name:
        kind, names = "file", (one.name, other.name)
    else:
        kind, names = "observation", (one.observation.name, other.observation.name)
    elsewhere = "" if one.name == other.name else f"{other.name!r}, "
    return (
        f"{one.path}: at {max(second.moments[0], 0):.10g} s of {first.clip.path!r}, {one.within} has "
        f"{first.clip.label!r} but {elsewhere}{other.within} has {second.clip.label!r}; write the {kind} to read, "
        f"such as {names[0]!r} or {names[1]!r}, on a line of a {CHOICE_FILE} beside the annotations"
    )
