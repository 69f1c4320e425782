"""What the `open_world` stage leaves for the page, so that this starts at once and trains nothing again."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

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

    @cached_property
    def rows(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(self.keys)}

    def save(self, folder: Path) -> None:
        fields = {name: getattr(self.sorting, name) for name in Sorting.__dataclass_fields__}
        fields |= {"keys": self.keys, "left_out_classes": self.left_out_classes, "points": self.points}
        arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
        header = {name: fields[name] for name in fields if name not in arrays}
        write_arrays(folder / FINDINGS_FILE, arrays, **header)

    @classmethod
    def load(cls, folder: Path) -> "Findings":
        arrays, header = read_arrays(folder / FINDINGS_FILE)
        fields = header | arrays
        sorting = Sorting(**{name: fields[name] for name in Sorting.__dataclass_fields__})
        return cls(fields["keys"], sorting, fields["left_out_classes"], fields["points"])
