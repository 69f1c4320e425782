"""The metrics in words, and the confusion matrices. A figure that `evaluate` left out is not shown."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any

import cv2
import numpy as np

from ncd.evaluation.results import confusion_rows
from ncd.review.inputs import ReportInputs
from ncd.review.pictures import data_url

MAX_TABLE_CLASSES = 24
MAX_MISTAKES = 8
RIGHT_RGB, WRONG_RGB = (59, 91, 219), (224, 49, 49)


@dataclass(frozen=True)
class Confusion:
    counts: Mapping[tuple[str, str], int]  # of clips, by actual and predicted class

    @cached_property
    def totals(self) -> dict[str, int]:
        """Of clips, by actual class, in the order of the rows."""
        totals: Counter[str] = Counter()
        for (actual, _), clips in sorted(self.counts.items()):
            totals[actual] += clips
        return totals

    @cached_property
    def columns(self) -> list[str]:
        return [*self.totals, *sorted({predicted for _, predicted in self.counts} - self.totals.keys())]

    @property
    def fits_table(self) -> bool:
        return len(self.columns) <= MAX_TABLE_CLASSES

    def mistakes(self) -> list[tuple[tuple[str, str], int]]:
        wrong = Counter({pair: clips for pair, clips in self.counts.items() if pair[0] != pair[1]})
        return wrong.most_common(MAX_MISTAKES)

    def strength(self, actual: str, predicted: str) -> float:
        """How strongly a cell is coloured. The root of its share of the row keeps rare mistakes visible."""
        return round((self.counts.get((actual, predicted), 0) / self.totals[actual]) ** 0.5, 2)

    def picture(self) -> str:
        """One pixel for each cell."""
        place = {name: at for at, name in enumerate(self.columns)}
        rgba = np.zeros((len(self.totals), len(self.columns), 4), np.uint8)
        for actual, predicted in self.counts:
            colour = RIGHT_RGB if actual == predicted else WRONG_RGB
            rgba[place[actual], place[predicted]] = (*colour, round(255 * self.strength(actual, predicted)))
        return data_url(cv2.imencode(".png", cv2.cvtColor(rgba, cv2.COLOR_RGBA2BGRA))[1].tobytes(), "png")


def open_world_confusion(inputs: ReportInputs) -> Confusion | None:
    outputs, actual = inputs.open_world.with_truth(inputs.truth)
    return _confusion(confusion_rows(actual, inputs.open_world.final_names(outputs["class"]))) if len(actual) else None


def method_confusions(inputs: ReportInputs, task: str) -> dict[str, Confusion]:
    by_method = groupby(inputs.confusions.get(task, []), itemgetter("method"))
    return {method: _confusion(rows) for method, rows in by_method}


def _confusion(rows: Iterable[Mapping[str, Any]]) -> Confusion:
    return Confusion({(row["actual"], row["predicted"]): row["clips"] for row in rows})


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
