"""Figures over several runs, and whether two sets of runs differ. `ncd pr` reads this with no NumPy installed."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import hypot, sqrt
from statistics import fmean, stdev
from typing import NamedTuple

RUNS_FILE = "plots/runs.json"
# By metrics file, the figures that get a standard error.
HEADLINES = {
    "discovery": ("acr", "acc", "acc_all"),
    "open_set": ("auroc", "f_score", "top1", "labels_per_class"),
    "open_world": ("top1", "labels_per_class", "classes_found"),
    "timeline": ("accuracy", "mean_recall", "f1_at_25"),
}
COUNTS = ("labels_per_class", "classes_found")  # the others are shares
# Student's t at 99%, by degrees of freedom. At 95%, one of twenty figures would seem to move in most comparisons.
CRITICAL_T = {1: 63.66, 2: 9.92, 3: 5.84, 4: 4.6, 5: 4.03, 7: 3.5, 9: 3.25, 11: 3.11, 15: 2.95, 30: 2.75}


@dataclass(frozen=True)
class Run:
    """One method, trained and scored once."""

    task: str
    method: str
    split: str  # a hash of the known classes and the held-out clips
    figures: dict[str, float]


class Change(NamedTuple):
    difference: float
    error: float | None  # its standard error, if there is an estimate
    freedom: int = 1

    @property
    def exceeds_noise(self) -> bool:
        critical = CRITICAL_T[max(known for known in CRITICAL_T if known <= self.freedom)]
        return self.error is not None and abs(self.difference) > critical * self.error


def read_runs(text: str | bytes) -> list[Run]:
    return [Run(**fields) for fields in json.loads(text)]


def standard_error(values: Sequence[float]) -> float | None:
    return stdev(values) / sqrt(len(values)) if len(values) > 1 else None


def values_of(runs: Iterable[Run], figure: str) -> list[float]:
    return [run.figures[figure] for run in runs if figure in run.figures]


def summarise(runs: Sequence[Run]) -> dict[str, float]:
    """Each figure's mean, and beside a headline `x` its standard error `x_se`."""
    summary: dict[str, float] = {}
    for name in dict.fromkeys(name for run in runs for name in run.figures):
        values = values_of(runs, name)
        summary[name] = values[0] if len(set(values)) == 1 else round(fmean(values), 4)
        if name in HEADLINES[runs[0].task] and (error := standard_error(values)) is not None:
            summary[f"{name}_se"] = round(error, 4)
    return summary | ({"runs": len(runs)} if len(runs) > 1 else {})


def paired_change(before: Sequence[Run], after: Sequence[Run], figure: str) -> Change | None:
    """Run by run, which cancels what the choice of classes does. None unless both sides ran on the same splits."""
    old, new = ([run for run in side if figure in run.figures] for side in (before, after))
    if len(old) < 2 or [run.split for run in old] != [run.split for run in new]:
        return None
    differences = [ours.figures[figure] - theirs.figures[figure] for theirs, ours in zip(old, new, strict=True)]
    return Change(fmean(differences), standard_error(differences), len(differences) - 1)


def unpaired_change(before: Mapping[str, float], after: Mapping[str, float], figure: str) -> Change:
    """From two results of `summarise`."""
    errors = [side[f"{figure}_se"] for side in (before, after) if f"{figure}_se" in side]
    freedom = max(int(min(side.get("runs", 2) for side in (before, after))) - 1, 1)
    return Change(after[figure] - before[figure], hypot(*errors) if len(errors) == 2 else None, freedom)


def figure_text(figures: Mapping[str, float], name: str) -> str:
    return with_error(name, figures[name], figures.get(f"{name}_se"))


def with_error(name: str, value: float, error: float | None, sign: str = "") -> str:
    scale, unit = (1, "") if name in COUNTS else (100, "%")
    return f"{scale * value:{sign}.1f}{unit}" + ("" if error is None else f" ± {scale * error:.1f}")
