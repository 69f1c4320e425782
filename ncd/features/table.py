"""The features of a set of clips."""

import sys
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ncd.core.arrays import read_arrays, write_arrays
from ncd.core.files import check_format
from ncd.core.settings import validated
from ncd.datasets.clips import TEST, Listed
from ncd.errors import NcdError
from ncd.features.provenance import Provenance
from ncd.features.settings import Recipe
from ncd.features.streams import Stream


@dataclass(frozen=True, eq=False, repr=False)
class Features:
    """One row for each clip. NumPy and scikit-learn see the `[clips, width]` mean of each clip's framings.

    ncd's methods see more: each framing, the streams, and the recipe that a saved model needs to read videos.
    Choosing rows, as in `features[mask]`, keeps all of that.
    """

    keys: list[str]
    streams: list[Stream]
    values: np.ndarray  # [clips, framings, sum of the streams' widths]
    backend: dict[str, str] = field(default_factory=dict)  # the hardware, which changes the last digits
    recipe: Recipe | None = None
    clips: list[Listed] = field(default_factory=list)  # from `ncd.embed`; the pipeline's features hold no labels
    provenance: Provenance | None = None
    blank: list[str] = field(default_factory=list)  # from `ncd.embed`: the keys of clips that show nothing

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.keys), self.values.shape[2]

    @property
    def paths(self) -> np.ndarray:
        return self._column("path")

    @property
    def spans(self) -> np.ndarray:
        """`[clips, 2]`: each clip's start and end within its file, in seconds. The file's own end is infinity."""
        return np.array([(clip.start_seconds or 0.0, clip.end_seconds or np.inf) for clip in self.clips])

    @property
    def labels(self) -> np.ndarray:
        """Each clip's class, or -1."""
        return np.array([clip.label or -1 for clip in self.clips], object)

    @property
    def is_test(self) -> np.ndarray:
        """Which clips the dataset itself sets aside for testing."""
        return np.array([clip.subsets[:1] == (TEST,) for clip in self.clips], bool)

    @property
    def groups(self) -> np.ndarray:
        return self._column("group")

    @property
    def views(self) -> np.ndarray:
        return self._column("view")

    @property
    def performances(self) -> np.ndarray:
        return self._column("performance")

    def save(self, path: str | Path) -> None:
        write_arrays(
            Path(path),
            {"values": self.values},
            keys=self.keys,
            streams=[asdict(stream) for stream in self.streams],
            backend=self.backend,
            recipe=self.recipe and self.recipe.model_dump(),
            clips=[asdict(clip) for clip in self.clips],
            provenance=self.provenance and self.provenance.model_dump(),
            blank=self.blank,
        )

    @classmethod
    def load(cls, path: str | Path) -> "Features":
        """What `save` or the pipeline's `embed` stage wrote."""
        arrays, header = read_arrays(Path(path), newest=sys.maxsize)
        if "values" not in arrays:
            raise NcdError(f"{path} holds no features")
        check_format(Path(path), header["format"], newest=1)
        return cls(
            header["keys"],
            [Stream(**stream) for stream in header["streams"]],
            arrays["values"],
            header["backend"],
            Recipe.from_file(header["recipe"]) if header.get("recipe") else None,
            [Listed(**clip | {"subsets": tuple(clip["subsets"])}) for clip in header.get("clips", [])],
            validated(Provenance, header["provenance"]) if header.get("provenance") else None,
            header.get("blank", []),
        )

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, index: Any) -> Any:
        """A choice of rows gives `Features`. One row, or a choice of columns, gives plain numbers."""
        chosen, *columns = index if isinstance(index, tuple) else (index,)
        rows = np.arange(len(self))[chosen]
        if rows.ndim == 0 and not columns:
            return self.values[rows].mean(axis=0, dtype=np.float32)
        if rows.ndim != 1 or chosen is ... or not all(_is_everything(column) for column in columns):
            return np.asarray(self)[index]
        clips = [self.clips[row] for row in rows] if self.clips else []
        return replace(self, keys=[self.keys[row] for row in rows], values=self.values[rows], clips=clips)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.values.mean(axis=1, dtype=np.float32), dtype)

    def __repr__(self) -> str:
        return f"<Features of {len(self)} clips, {self.shape[1]} wide>"

    def _column(self, name: str) -> np.ndarray:
        return np.array([getattr(clip, name) for clip in self.clips], object)


def _is_everything(index: Any) -> bool:
    return index is ... or (isinstance(index, slice) and index == slice(None))
