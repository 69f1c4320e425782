"""What is kept of a finished experiment."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from ncd.evaluation.results import Results
from ncd.workflow import paths
from ncd.workflow.studies.metrics import OPEN_WORLD, TASK_OF_METHOD
from ncd.workflow.studies.plan import Experiment, PlannedRow


@dataclass(frozen=True)
class Outcome:
    folder: Path  # named after the digest of code, params and data

    @property
    def tracked(self) -> Path:
        """The files that the experiment's commit holds."""
        return self.folder / "tracked"

    def metrics(self, method: str) -> dict[str, float]:
        metrics = self._read(f"{TASK_OF_METHOD[method]}.json")
        return dict(metrics if method == OPEN_WORLD else metrics[method])

    def map_points(self, method: str) -> list[dict[str, Any]]:
        return [point for point in self._read("plots/tsne.json") if point["method"] == method]

    def open_set_results(self, method: str) -> Results:
        return Results.load(self.folder / method)

    def _read(self, name: str) -> Any:
        return json.loads((self.tracked / paths.METRICS / name).read_bytes())


Outcomes = Mapping[Experiment, Outcome]


@dataclass(frozen=True)
class Summary:
    mean: float
    spread: float | None  # the sample standard deviation, which one run does not have
    runs: int


def finished(row: PlannedRow, outcomes: Outcomes) -> list[Outcome]:
    return [outcomes[experiment] for experiment in row.experiments if experiment in outcomes]


def summarise(row: PlannedRow, metric: str, outcomes: Outcomes) -> Summary | None:
    runs = [outcome.metrics(row.method) for outcome in finished(row, outcomes)]
    values = [metrics[metric] for metrics in runs if metrics.get(metric) is not None]
    return Summary(fmean(values), stdev(values) if len(values) > 1 else None, len(values)) if values else None
