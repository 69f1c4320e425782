"""Where each clip's frames are. Nothing here says what a clip shows, so labels can change without decoding."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from ncd.core.files import read_document, write_document
from ncd.core.hashes import Source

Span = list[float]  # a start and an end, in seconds on the player's clock
SPANS_SHOWN = 3


@dataclass(frozen=True)
class Media:
    key: str  # the file's content hash, and the start and end if there are any; only [0-9a-f_-]
    path: str  # relative to the resolved `data.root`, with forward slashes
    start_seconds: float | None
    end_seconds: float | None
    view: str  # "" when the dataset names no views

    def source(self, root: Path) -> Source:
        return Source(root, self.path, self.key.partition("_")[0])


def write_media(path: Path, clips: list[Media]) -> None:
    write_document(path, clips=[asdict(clip) for clip in clips])


def read_media(path: Path) -> list[Media]:
    return [Media(**fields) for fields in read_document(path)["clips"]]


def outside(start: float, end: float, holes: Sequence[Span]) -> list[Span]:
    """What is left of a span without the rising holes."""
    starts, ends = [start, *(hole[1] for hole in holes)], [*(hole[0] for hole in holes), end]
    parts = ([max(first, start), min(last, end)] for first, last in zip(starts, ends, strict=True))
    return [part for part in parts if part[0] < part[1]]


def spans_text(spans: Sequence[Span]) -> str:
    shown = ", ".join(f"from {start:.2f} to {end:.2f} s" for start, end in spans[:SPANS_SHOWN])
    return shown + (f" and in {len(spans) - SPANS_SHOWN} more places" if len(spans) > SPANS_SHOWN else "")


def damage_text(holes: Sequence[Span], is_cut: bool) -> str:
    """What to tell the user of a video that could be read in part, or "" if it is sound."""
    notes = [f"its frames {spans_text(holes)} cannot be decoded, and are left out"] if holes else []
    return "; ".join(notes + ["it was cut off or is still being written, so its end may be missing"] * is_cut)
