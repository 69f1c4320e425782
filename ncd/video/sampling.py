"""Which frames of a clip are kept."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from ncd.core.files import read_document, write_document
from ncd.core.settings import Section
from ncd.video.media import Span
from ncd.video.seeking import nearest
from ncd.video.timeline import Timing


class DecodeParams(Section):
    snippets: int = Field(default=8, ge=1, le=256)
    snippet_frames: int = Field(default=5, ge=2, le=64)
    step_seconds: float = Field(default=0.07, gt=0, le=10)
    every_frame: bool = False
    short_side: int = Field(default=224, ge=16, le=2160)
    jpeg_quality: int = Field(default=90, ge=1, le=100)
    max_bad_share: float = Field(default=0.05, ge=0, le=1)


@dataclass(frozen=True)
class Sampling:
    """Snippets of frames. Flow is taken between neighbours in a snippet."""

    numbers: list[list[int]]  # [snippets, frames], counted from the clip's first frame
    seconds: list[list[float]]  # when those frames are shown, from the clip's first frame
    step_seconds: float  # the gap that was aimed at
    # The rest is as in `Timing`.
    hdr: str = ""
    holes: list[Span] = field(default_factory=list)
    is_cut: bool = False

    def plain(self) -> dict[str, Any]:
        """For JSON. Most clips have none of the optional fields, which are then left out."""
        return {name: value for name, value in vars(self).items() if value}

    def distinct_numbers(self) -> list[int]:
        return sorted({number for snippet in self.numbers for number in snippet})

    def positions(self) -> np.ndarray:
        """`numbers` as indices into `distinct_numbers()`."""
        return np.searchsorted(self.distinct_numbers(), self.numbers)


def sample_snippets(frames: Timing | np.ndarray, params: DecodeParams) -> Sampling:
    """Centre one snippet in each of `params.snippets` equal parts of a clip. None spans a pause or a hole.

    `frames` is the clip's timing, or just the times of its frames.
    """
    timing = frames if isinstance(frames, Timing) else Timing(frames)
    times = timing.seconds - timing.seconds[0]
    if params.every_frame:
        # A lone frame is paired with itself, so that every clip has a flow field.
        numbers = np.arange(max(len(times), 2)).clip(max=len(times) - 1)[None]
    else:
        parts = [times[stretch.start : stretch.stop] - times[stretch.start] for stretch in timing.stretches]
        edges = np.cumsum([0, *(part[-1] for part in parts)])
        centres = (np.arange(params.snippets) + 0.5) * edges[-1] / params.snippets
        owners = np.searchsorted(edges[1:-1], centres)
        numbers = np.concatenate(
            [
                timing.stretches[owner].start + _snippets(parts[owner], centres[owners == owner] - edges[owner], params)
                for owner in np.unique(owners)
            ]
        )
    seconds = times[numbers].round(6).tolist()
    return Sampling(numbers.tolist(), seconds, params.step_seconds, timing.hdr, timing.holes, timing.is_cut)


def _snippets(times: np.ndarray, centres: np.ndarray, params: DecodeParams) -> np.ndarray:
    last = len(times) - 1
    span_seconds = (params.snippet_frames - 1) * params.step_seconds
    starts = (centres - span_seconds / 2).clip(0, max(times[-1] - span_seconds, 0))
    columns = [nearest(times, starts).clip(max=max(last - params.snippet_frames + 1, 0))]
    for still_to_come in reversed(range(params.snippet_frames - 1)):
        # Slow footage takes its next frame, since a repeated frame would read as no motion.
        wanted = nearest(times, times[columns[-1]] + params.step_seconds).clip(max=last - still_to_come)
        columns.append(np.maximum(wanted, columns[-1] + 1).clip(max=last))
    return np.stack(columns, axis=1)


def write_samplings(path: Path, samplings: Mapping[str, Sampling]) -> None:
    write_document(path, clips={key: sampling.plain() for key, sampling in samplings.items()})


def read_samplings(path: Path) -> dict[str, Sampling]:
    return {key: Sampling(**fields) for key, fields in read_document(path)["clips"].items()}
