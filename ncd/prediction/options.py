"""The choices of `ncd predict`. Nothing heavy is imported here, so that `--help` can show them."""

import math
from dataclasses import dataclass
from enum import StrEnum

from ncd.errors import NcdError

LONG_VIDEO_SECONDS = 15.0
MIN_SECONDS = 0.1
# A window's frames are held in memory.
MAX_WINDOW_SECONDS = 60.0


class OutputFormat(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


class Export(StrEnum):
    ELAN = "elan"
    BORIS = "boris"
    VTT = "vtt"
    STEPS = "steps"
    BUDGET = "budget"
    ETHOGRAM = "ethogram"


@dataclass(frozen=True)
class Windowing:
    """How a recording is cut into the clips that the model judges."""

    window_seconds: float = 3.0
    hop_seconds: float | None = None  # from one window's start to the next; None for a whole window
    trim_bars: bool = True

    def __post_init__(self) -> None:
        if not MIN_SECONDS <= self.window_seconds <= MAX_WINDOW_SECONDS:
            raise NcdError(f"the window must last from {MIN_SECONDS:g} to {MAX_WINDOW_SECONDS:g} seconds")
        if self.hop_seconds is not None and not MIN_SECONDS <= self.hop_seconds < math.inf:
            raise NcdError(f"the hop must be a number of seconds from {MIN_SECONDS:g} up")
