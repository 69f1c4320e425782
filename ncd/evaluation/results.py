"""What a method's stage leaves for `evaluate`, so that mending a metric retrains nothing."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from ncd.core.arrays import read_arrays, write_arrays

MODEL_FILE = "model.safetensors"
RESULTS_FILE = "results.safetensors"


@dataclass(frozen=True)
class Results:
    keys: list[str] = field(default_factory=list)  # the held-out clips
    outputs: Mapping[str, np.ndarray] = field(default_factory=dict)  # one row for each key
    classes: list[str] = field(default_factory=list)  # those that had labels from the start
    history: list[dict[str, float]] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)

    def save(self, folder: Path) -> None:
        header = {name: value for name, value in vars(self).items() if name != "outputs"}
        write_arrays(folder / RESULTS_FILE, self.outputs, **header)

    @classmethod
    def load(cls, folder: Path) -> "Results":
        outputs, header = read_arrays(folder / RESULTS_FILE)
        del header["format"]
        return cls(outputs=outputs, **header)

    @classmethod
    def load_runs(cls, folder: Path) -> list["Results"]:
        folders = takewhile(Path.exists, (run_folder(folder, number) for number in count(1)))
        return [cls.load(each) for each in (folder, *folders)]

    def with_truth(self, truth: Mapping[str, str]) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """The outputs for the clips whose class is known, and those classes."""
        scored = np.array([key in truth for key in self.keys], bool)
        names = np.array([truth[key] for key in self.keys if key in truth], str)
        return {name: values[scored] for name, values in self.outputs.items()}, names

    def final_names(self, numbers: np.ndarray) -> np.ndarray:
        """The names of classes by their number once the new ones are learned, and "" for the number after them."""
        return np.asarray(np.array([*self.details["final_classes"], ""])[numbers])


def run_folder(folder: Path, number: int) -> Path:
    """The first run, which alone keeps its model, is the method's own folder."""
    return folder / "repeats" / str(number) if number else folder


def confusion_rows(actual: np.ndarray, predicted: np.ndarray) -> list[dict[str, Any]]:
    counts = Counter(zip(actual.tolist(), predicted.tolist(), strict=True))
    return [{"actual": a, "predicted": p or "(no class)", "clips": n} for (a, p), n in sorted(counts.items())]
