"""The run's metrics in words, and its confusion matrices. A figure that `evaluate` left out is not shown.

They name the hidden classes, so only the report has them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ncd.evaluation.results import Results, confusion_rows


@dataclass(frozen=True)
class Metric:
    name: str
    caption: str
    pattern: str = "{:.1%}"

    def text(self, values: Mapping[str, float]) -> str:
        found = (values.get(name) for name in (self.name, f"{self.name}_se"))
        return " ± ".join(self.pattern.format(value) for value in found if value is not None) or "n/a"


LABELS_PER_CLASS = Metric("labels_per_class", "Labels per new class", "{:.1f}")
OPEN_WORLD = (
    Metric("top1", "Top-1 accuracy"),
    Metric("top1_with_rejection", "Top-1, counting a rejected clip as wrong"),
    LABELS_PER_CLASS,
    Metric("classes_found", "New classes found", "{:.1f}"),
    Metric("classes_hidden", "Classes that were hidden", "{:.0f}"),
)
DISCOVERY = (
    Metric("acr", "Known accuracy"),
    Metric("acc", "Novel accuracy"),
    Metric("acc_all", "All classes"),
    Metric("nmi", "NMI", "{:.3f}"),
    Metric("ari", "ARI", "{:.3f}"),
    Metric("silhouette", "Silhouette", "{:.3f}"),
)
OPEN_SET = (
    Metric("auroc", "AUROC"),
    Metric("f_score", "F-score"),
    Metric("known_accuracy", "Known accuracy"),
    Metric("unknown_accuracy", "Unknown rejected"),
    Metric("top1", "Top-1 after learning"),
    LABELS_PER_CLASS,
)
TASKS = {"discovery": ("Discovery methods", DISCOVERY), "open_set": ("Open-set methods", OPEN_SET)}


def scores(
    loop: Results, truth: Mapping[str, str], metrics: Mapping[str, Any], confusions: Mapping[str, Any]
) -> dict[str, Any]:
    """`truth` is of the held-out clips. `metrics` and `confusions` are by the name of their file."""
    outputs, actual = loop.with_truth(truth)
    tables = []
    for task, (title, known) in TASKS.items():
        methods = metrics[task]
        if columns := [metric for metric in known if any(metric.name in values for values in methods.values())]:
            rows = [[method, *(metric.text(values) for metric in columns)] for method, values in methods.items()]
            matrices = [[method, [row for row in confusions[task] if row["method"] == method]] for method in methods]
            tables.append(
                {"title": title, "captions": [m.caption for m in columns], "rows": rows, "matrices": matrices}
            )
    figures = metrics["open_world"]
    return {
        "byOracle": bool(loop.details.get("named_by_oracle")),
        "figures": [[metric.caption, metric.text(figures)] for metric in OPEN_WORLD if metric.name in figures],
        "confusion": confusion_rows(actual, loop.final_names(outputs["class"])) if len(actual) else [],
        "tables": tables,
    }
