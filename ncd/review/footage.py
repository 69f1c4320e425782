"""The project's videos, by key. The page never sees or sends a path that is opened."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ncd.datasets.labels import Nameable
from ncd.datasets.recordings import Annotated
from ncd.datasets.scan import KEY, span_of
from ncd.errors import NcdError, printable
from ncd.video.process import Segment
from ncd.video.shards import Shards


class NotFoundError(NcdError):
    """The page asked for something that the project does not have."""


@dataclass(frozen=True)
class Footage:
    root: Path
    clips: Nameable
    recordings: list[Annotated]  # with the dataset's own spans, unless they are held out
    shards_folder: Path
    skipped: list[dict[str, str]]  # the `key`, `path` and `reason` of each video that could not be read
    is_benchmark: bool  # some labels are hidden

    @cached_property
    def shards(self) -> Shards:
        return Shards(self.shards_folder)

    @cached_property
    def held_out(self) -> list[str]:
        return sorted(self.clips.paths.keys() - self.clips.labelled.keys() - self.clips.unlabelled)

    @cached_property
    def recording_paths(self) -> dict[str, str]:
        return {recording.key: recording.path for recording in self.recordings}

    @cached_property
    def captions(self) -> dict[str, str]:
        """In lower case and in alphabetical order, for searching."""
        return dict(sorted(((key, self.caption(key).casefold()) for key in self.clips.paths), key=lambda pair: pair[1]))

    def caption(self, key: str) -> str:
        """A path often holds the class, so a clip whose label is kept back goes by its key."""
        is_open = key in self.clips.labelled or (key in self.clips.unlabelled and not self.is_benchmark)
        if key in self.clips.paths and not is_open:
            return f"clip {key[:6]}{key[20:]}"
        start, end = span_of(key)
        span = f" · {start or 0:g}–{f'{end:g} s' if end else 'end'}" if start or end else ""  # noqa: RUF001
        return printable(self.path(key)) + span

    def path(self, key: str) -> str:
        """Of a clip, or of any span of a recording."""
        if not (KEY.fullmatch(key) and (path := self.clips.paths.get(key) or self.recording_paths.get(key[:20]))):
            raise NotFoundError("the project has no such clip")
        return path

    def segment(self, key: str) -> Segment:
        return Segment(self.root / self.path(key), *span_of(key))
