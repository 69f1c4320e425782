"""Everything that decides what an output holds."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from ncd.errors import NcdError
from ncd.flow.export import FileFormat
from ncd.flow.settings import Tvl1Settings
from ncd.video.frames import scale_filter
from ncd.video.index import MAX_SIDE_PIXELS

# This many frames wait in memory for their partners.
MAX_STEP = 1000


@dataclass(frozen=True)
class ExportSettings:
    """`bound`, `step` and the sizes mean what they do in denseflow. A size of 0 is not set."""

    format: FileFormat
    bound: float
    step: int
    new_width: int
    new_height: int
    new_short: int
    rgb: bool
    tvl1: Tvl1Settings

    def __post_init__(self) -> None:
        if not 0 < self.bound < math.inf:
            raise NcdError(f"--bound must be a number above 0, not {self.bound}")
        if abs(self.step) > MAX_STEP:
            raise NcdError(f"--step must be from -{MAX_STEP} to {MAX_STEP}, not {self.step}")
        if self.step == 0 and self.format != FileFormat.JPG:
            raise NcdError(f"--step 0 writes frames and no flow, so --format cannot be {self.format}")
        for name, side in [("width", self.new_width), ("height", self.new_height), ("short", self.new_short)]:
            if not 0 <= side <= MAX_SIDE_PIXELS:
                raise NcdError(f"--new-{name} must be from 0 to {MAX_SIDE_PIXELS}, not {side}")
        if self.new_short and (self.new_width or self.new_height):
            raise NcdError("--new-short cannot be combined with --new-width or --new-height")

    def size_filter(self) -> str:
        if not (self.new_width or self.new_height):
            return scale_filter(self.new_short)
        width = self.new_width or f"max(1,round({self.new_height}*dar))"
        height = self.new_height or f"max(1,round({self.new_width}/dar))"
        return f"scale=w='{width}':h='{height}'"


def parse_tvl1(assignments: Sequence[str]) -> Tvl1Settings:
    """The defaults, changed by texts such as "warps=3"."""
    texts = dict(assignment.partition("=")[::2] for assignment in assignments)
    return Tvl1Settings.from_names({name: _number(text) for name, text in texts.items()})


def _number(text: str) -> float | str:
    """Any other text is passed on, for `Tvl1Settings` to refuse."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text
