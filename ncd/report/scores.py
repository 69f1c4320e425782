"""The metrics in words. A figure that `evaluate` left out is not shown."""

from collections.abc import Mapping
from dataclasses import dataclass

from ncd.report.confusion import Confusion, method_confusions
from ncd.report.inputs import ReportInputs


@dataclass(frozen=True)
class Metric:
    name: str
    caption: str
    pattern: str = "{:.1%}"

    def text(self, values: Mapping[str, float]) -> str:
        return self.pattern.format(values[self.name]) if self.name in values else "n/a"


LABELS_PER_CLASS = Metric("labels_per_class", "Labels per new class", "{:.1f}")
OPEN_WORLD = (
    Metric("top1", "Top-1 accuracy"),
    Metric("top1_with_rejection", "Top-1, counting a rejected clip as wrong"),
    LABELS_PER_CLASS,
    Metric("classes_found", "New classes found", "{:.0f}"),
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


@dataclass(frozen=True)
class MethodTable:
    title: str
    captions: list[str]
    rows: dict[str, list[str]]  # by method
    confusions: dict[str, Confusion]


def open_world_figures(inputs: ReportInputs) -> dict[str, str]:
    """By caption."""
    values = inputs.metrics.get("open_world", {})
    return {metric.caption: metric.text(values) for metric in OPEN_WORLD if metric.name in values}


def method_tables(inputs: ReportInputs) -> list[MethodTable]:
    tables = []
    for task, (title, metrics) in TASKS.items():
        methods = inputs.metrics.get(task, {})
        if columns := [metric for metric in metrics if any(metric.name in values for values in methods.values())]:
            rows = {method: [metric.text(values) for metric in columns] for method, values in methods.items()}
            tables.append(MethodTable(title, [m.caption for m in columns], rows, method_confusions(inputs, task)))
    return tables
