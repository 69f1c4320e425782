"""The P-ODN paper's Figs. 8 to 11."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ncd.evaluation.results import Results
from ncd.workflow.studies.metrics import OPEN_SET
from ncd.workflow.studies.outcome import Outcomes, finished, summarise
from ncd.workflow.studies.plan import PlannedRow

CENTRES = {"mean_features": "Mean features", "prototypes": "Prototypes"}
MAX_NEW_CLASSES = 12
SOURCES_SHOWN = 6


def prototype_heat_map(rows: list[PlannedRow], outcomes: Outcomes) -> Figure | None:
    if not (found := _first_with("prototypes", rows, outcomes)):
        return None
    row_name, results = found
    matrices = np.array([results.details[key] for key in CENTRES])
    side = max(4.5, 0.14 * len(results.classes) + 2)
    figure = Figure(figsize=(2 * side + 0.8, side))
    figure.suptitle(row_name)
    for position, (title, matrix) in enumerate(zip(CENTRES.values(), matrices, strict=True), start=1):
        axes = figure.add_subplot(1, 2, position, title=title, xlabel="output", ylabel="class")
        image = axes.imshow(matrix, vmin=matrices.min(), vmax=matrices.max())
        axes.set_xticks(range(len(matrix)), results.classes, rotation=90)
        _name_rows(axes, results.classes)
    figure.colorbar(image, ax=figure.axes, label="logit", shrink=0.7)
    return figure


def prototype_tsne(rows: list[PlannedRow], outcomes: Outcomes) -> Figure | None:
    from ncd.evaluation.plots import embedding_map

    if not (found := _first_with("prototypes", rows, outcomes)):
        return None
    row_name, results = found
    figure = Figure(figsize=(10, 5))
    figure.suptitle(row_name)
    for position, (key, title) in enumerate(CENTRES.items(), start=1):
        axes = figure.add_subplot(1, 2, position, title=title, xticks=[], yticks=[])
        points = embedding_map(np.array(results.details[key]))
        axes.scatter(points[:, 0], points[:, 1], c=[f"C{number}" for number in range(len(points))])
        axes.margins(0.15)
        for name, point in zip(results.classes, points, strict=True):
            axes.annotate(name, tuple(point), xytext=(0, 5), textcoords="offset points", ha="center", fontsize=8)
    return figure


def new_class_mixtures(rows: list[PlannedRow], outcomes: Outcomes) -> Figure | None:
    if not (found := _first_with("mixtures", rows, outcomes)):
        return None
    row_name, results = found
    mixtures = list(results.details["mixtures"].items())[:MAX_NEW_CLASSES]
    across = min(len(mixtures), 3)
    down = -(-len(mixtures) // across)
    figure = Figure(figsize=(max(4 * across, 6), 2.3 * down + 0.4))
    figure.suptitle(f"{row_name}: the classes that a new one's weights started from")
    for position, (name, weights) in enumerate(mixtures, start=1):
        axes = figure.add_subplot(down, across, position, title=name, xlabel="weight")
        axes.locator_params(axis="x", nbins=4)
        sources = np.argsort(weights)[-SOURCES_SHOWN:]
        axes.barh(range(len(sources)), np.array(weights)[sources])
        _name_rows(axes, [results.details["final_classes"][source] for source in sources])
    return figure


def known_and_unknown(rows: list[PlannedRow], outcomes: Outcomes) -> Figure | None:
    rows = [row for row in rows if row.task == OPEN_SET and summarise(row, "top1_new", outcomes)]
    if not rows:
        return None
    figure = Figure(figsize=(8, 0.45 * len(rows) + 1.2))
    axes = figure.add_subplot(xlabel="top-1 after learning the new classes, % (mean ± standard deviation)")
    for metric, label, offset in (("top1_old", "known classes", -0.2), ("top1_new", "unknown classes", 0.2)):
        summaries = [summarise(row, metric, outcomes) for row in rows]
        means, spreads = 100 * np.array([(s.mean, s.spread or 0) if s else (0, 0) for s in summaries]).T
        axes.barh(np.arange(len(rows)) + offset, means, 0.4, xerr=spreads, label=label)
    _name_rows(axes, [row.name for row in rows])
    axes.invert_yaxis()
    axes.set_xlim(0, 100)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure


def _first_with(detail: str, rows: list[PlannedRow], outcomes: Outcomes) -> tuple[str, Results] | None:
    for row in rows:
        for outcome in finished(row, outcomes) if row.task == OPEN_SET else []:
            results = outcome.open_set_results(row.method)
            if results.details.get(detail):
                return row.name, results
    return None


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), names)
