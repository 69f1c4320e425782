"""Writing `metrics/`: small, rounded and one row a line, because these files are read in diffs."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

from ncd.core.files import write_json
from ncd.evaluation import plots
from ncd.evaluation.metrics import discovery_metrics, open_set_metrics, open_world_metrics
from ncd.evaluation.results import Results

ByMethod = Mapping[str, Results]
Truth = Mapping[str, str]


def write_evaluation(discovery: ByMethod, open_set: ByMethod, open_world: Results, truth: Truth, folder: Path) -> None:
    for name, methods, score in (
        ("discovery", discovery, discovery_metrics),
        ("open_set", open_set, open_set_metrics),
    ):
        write_json(folder / f"{name}.json", {method: rounded(score(r, truth)) for method, r in methods.items()})
    write_json(folder / "open_world.json", rounded(open_world_metrics(open_world, truth)))
    _write_plot(folder / "plots/losses.json", {**discovery, **open_set}, plots.loss_rows, truth)
    _write_plot(folder / "plots/tsne.json", discovery, plots.tsne_rows, truth)
    _write_plot(folder / "plots/discovery_confusion.json", discovery, plots.discovery_confusion_rows, truth)
    _write_plot(folder / "plots/open_set_confusion.json", open_set, plots.open_set_confusion_rows, truth)
    _write_plot(folder / "plots/open_set_curve.json", open_set, plots.classification_curve_rows, truth)


def rounded(metrics: Mapping[str, float]) -> dict[str, float]:
    return {name: round(value, 4) for name, value in metrics.items()}


def _write_plot(path: Path, methods: ByMethod, rows: Callable[[Results, Truth], plots.Rows], truth: Truth) -> None:
    lines = [json.dumps({"method": name, **row}) for name, results in methods.items() for row in rows(results, truth)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("[\n" + ",\n".join(lines) + "\n]\n", encoding="utf-8")
