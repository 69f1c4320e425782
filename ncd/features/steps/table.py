"""A recording's steps, and their file."""

from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np

from ncd.core.arrays import arrays_as_bytes, read_arrays
from ncd.features.provenance import Provenance
from ncd.features.settings import StepParams
from ncd.video.media import Span

STEP_SECONDS = 0.5
SHAPE, POSTURE, MOTION, LIMBS, APPEARANCE = STREAMS = "shape", "posture", "motion", "limbs", "appearance"
FRESH_STEPS, STILL_STRIDE = 20, 60
FLAGS = ("starts_shot", "is_empty", "is_blank")


@dataclass(frozen=True, eq=False)
class Steps:
    """One recording, in steps of half a second on the player's clock. Pauses and holes have none."""

    seconds: np.ndarray  # `[steps, 2]`: the start and the end
    streams: dict[str, np.ndarray]  # each `[steps, width]`
    starts_shot: np.ndarray  # it follows a cut, a pause or a hole
    is_empty: np.ndarray  # the scene, with nothing in it and nothing moving
    is_blank: np.ndarray  # no picture, as with a covered lens
    holes: list[Span] = field(default_factory=list)
    pauses: list[Span] = field(default_factory=list)
    is_cut: bool = False
    settings: StepParams = field(default_factory=StepParams)
    provenance: Provenance | None = None

    def __len__(self) -> int:
        return len(self.seconds)

    @property
    def shots(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise([*np.flatnonzero(self.starts_shot).tolist(), len(self)])]

    @property
    def is_varied(self) -> np.ndarray:
        """All the steps but most of those in which nothing changes, so that hours of stillness outweigh nothing."""
        shapes = self.streams[SHAPE]
        changes = np.append(True, (shapes[1:] != shapes[:-1]).any(axis=1))
        numbers = np.arange(len(self))
        still_for = numbers - np.maximum.accumulate(changes * numbers)
        return np.asarray((still_for < FRESH_STEPS) | (still_for % STILL_STRIDE == 0))

    def as_bytes(self) -> bytes:
        arrays = {name: getattr(self, name) for name in ("seconds", *FLAGS)} | self.streams
        return arrays_as_bytes(arrays, holes=self.holes, pauses=self.pauses, is_cut=self.is_cut)

    @classmethod
    def load(cls, path: Path, settings: StepParams, provenance: Provenance | None) -> "Steps":
        arrays, header = read_arrays(path)
        return cls(
            arrays["seconds"],
            {name: arrays[name] for name in STREAMS},
            **{name: arrays[name] for name in FLAGS},
            holes=header["holes"],
            pauses=header["pauses"],
            is_cut=header["is_cut"],
            settings=settings,
            provenance=provenance,
        )
