"""Writing `metrics/`: small, rounded and one row a line, because these files are read in diffs."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ncd.core.files import digest, write_json
from ncd.evaluation import plots
from ncd.evaluation.metrics import discovery_metrics, open_set_metrics, open_world_metrics
from ncd.evaluation.results import Results
from ncd.evaluation.runs import RUNS_FILE, Run, summarise

ByMethod = Mapping[str, Sequence[Results]]
Truth = Mapping[str, str]


def write_evaluation(
    discovery: ByMethod, open_set: ByMethod, open_world: Sequence[Results], truth: Truth, folder: Path
) -> None:
    """Metrics are means over each method's runs. Plots show the first."""
    all_runs: list[Run] = []
    for task, methods, score in (
        ("discovery", discovery, discovery_metrics),
        ("open_set", open_set, open_set_metrics),
        ("open_world", {"open_world": open_world}, open_world_metrics),
    ):
        summaries = {}
        for method, results in methods.items():
            runs = [Run(task, method, _split_name(each), rounded(score(each, truth))) for each in results]
            summaries[method] = summarise(runs := [run for run in runs if run.figures])
            all_runs += runs
        write_json(folder / f"{task}.json", summaries[task] if task == "open_world" else summaries)
    _write_rows(folder / RUNS_FILE, map(asdict, all_runs))
    _write_plot(folder / "plots/losses.json", {**discovery, **open_set}, plots.loss_rows, truth)
    _write_plot(folder / "plots/tsne.json", discovery, plots.tsne_rows, truth)
    _write_plot(folder / "plots/discovery_confusion.json", discovery, plots.discovery_confusion_rows, truth)
    _write_plot(folder / "plots/open_set_confusion.json", open_set, plots.open_set_confusion_rows, truth)
    _write_plot(folder / "plots/open_set_curve.json", open_set, plots.classification_curve_rows, truth)


def rounded(metrics: Mapping[str, float]) -> dict[str, float]:
    return {name: round(value, 4) for name, value in metrics.items()}


def _split_name(results: Results) -> str:
    return digest(results.classes, results.keys)[:8]


def _write_plot(path: Path, methods: ByMethod, rows: Callable[[Results, Truth], plots.Rows], truth: Truth) -> None:
    _write_rows(path, ({"method": name, **row} for name, runs in methods.items() for row in rows(runs[0], truth)))


def _write_rows(path: Path, rows: Iterable[dict[str, Any]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n", encoding="utf-8")
