"""Which frames of a clip are kept."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import Field

from ncd.core.files import read_document, write_document
from ncd.core.settings import Section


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
    seconds: list[list[float]]  # when those frames are shown
    step_seconds: float  # the gap that was aimed at

    def distinct_numbers(self) -> list[int]:
        return sorted({number for snippet in self.numbers for number in snippet})

    def positions(self) -> np.ndarray:
        """`numbers` as indices into `distinct_numbers()`."""
        return np.searchsorted(self.distinct_numbers(), self.numbers)


def sample_snippets(times: np.ndarray, params: DecodeParams) -> Sampling:
    """Centre one snippet in each of `params.snippets` equal parts of a clip whose frames show at `times`."""
    last = len(times) - 1
    if params.every_frame:
        # A lone frame is paired with itself, so that every clip has a flow field.
        numbers = np.arange(max(last, 1) + 1).clip(max=last)[None]
    else:
        span_seconds = (params.snippet_frames - 1) * params.step_seconds
        centres = (np.arange(params.snippets) + 0.5) * times[-1] / params.snippets
        starts = (centres - span_seconds / 2).clip(0, max(times[-1] - span_seconds, 0))
        columns = [_nearest(times, starts).clip(max=max(last - params.snippet_frames + 1, 0))]
        for still_to_come in reversed(range(params.snippet_frames - 1)):
            # Slow footage takes its next frame, since a repeated frame would read as no motion.
            wanted = _nearest(times, times[columns[-1]] + params.step_seconds).clip(max=last - still_to_come)
            columns.append(np.maximum(wanted, columns[-1] + 1).clip(max=last))
        numbers = np.stack(columns, axis=1)
    return Sampling(numbers.tolist(), times[numbers].round(6).tolist(), params.step_seconds)


def _nearest(times: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return np.searchsorted((times[1:] + times[:-1]) / 2, targets)


def write_samplings(path: Path, samplings: Mapping[str, Sampling]) -> None:
    write_document(path, clips={key: vars(sampling) for key, sampling in samplings.items()})


def read_samplings(path: Path) -> dict[str, Sampling]:
    return {key: Sampling(**fields) for key, fields in read_document(path)["clips"].items()}
