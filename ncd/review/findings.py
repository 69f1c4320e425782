"""What the `open_world` stage leaves for the page, so that this starts at once and trains nothing again."""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ncd.core.arrays import read_arrays, write_arrays
from ncd.methods.open_world.sorting import Sorting

FINDINGS_FILE = "findings.safetensors"


@dataclass(frozen=True, eq=False)
class Findings:
    keys: list[str]  # of the training clips
    sorting: Sorting
    left_out_classes: np.ndarray  # see `OpenWorld.left_out_classes`
    points: np.ndarray  # `[clips, 2]`: the first clips' places on the map
    suggestions: int  # how many clips to offer for each reason to label one

    @cached_property
    def rows(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(self.keys)}

    def save(self, folder: Path) -> None:
        values = {name: getattr(self, name) for name in _OWN} | {name: getattr(self.sorting, name) for name in _SORTING}
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        write_arrays(folder / FINDINGS_FILE, arrays, **{name: values[name] for name in values if name not in arrays})

    @classmethod
    def load(cls, folder: Path) -> "Findings":
        arrays, header = read_arrays(folder / FINDINGS_FILE)
        values: dict[str, Any] = header | arrays
        return cls(
            sorting=Sorting(**{name: values[name] for name in _SORTING}), **{name: values[name] for name in _OWN}
        )


_SORTING = [field.name for field in fields(Sorting)]
_OWN = [field.name for field in fields(Findings) if field.name != "sorting"]
