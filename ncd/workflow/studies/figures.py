"""The NEV-NCD paper's Fig. 3 and the P-ODN paper's Figs. 8 to 11. Those of one model show a row's first run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ncd.evaluation.results import Results
from ncd.evaluation.tsne import embedding_map
from ncd.methods import DISCOVERY, OPEN_SET
from ncd.workflow.studies.plan import Plan, PlannedRow

# Without parse_math, a class name with two dollar signs would be read as TeX.
STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "figure.constrained_layout.use": True,
    "font.size": 9,
}
PANELS_ACROSS = 4
MAX_COLOURS = 20
MARKERS = {"known": "o", "novel": "^"}
CENTRES = {"mean_features": "Mean features", "prototypes": "Prototypes"}
MAX_NEW_CLASSES = 12
SOURCES_SHOWN = 6


def tsne(rows: list[PlannedRow]) -> Figure | None:
    maps = {
        row.name: points
        for row in rows
        if row.task == DISCOVERY and (runs := row.finished) and (points := runs[0].map_points.get(row.method))
    }
    if not maps:
        return None
    kinds = sorted({(point["role"], point["class"]) for points in maps.values() for point in points})
    # With more classes than colours, the known ones give theirs up.
    coloured = sorted({name for role, name in kinds if len(kinds) <= MAX_COLOURS or role == "novel"})
    palette = colormaps["tab10" if len(coloured) <= 10 else "tab20"]
    across = min(len(maps), PANELS_ACROSS)
    down = -(-len(maps) // across)
    figure = Figure(figsize=(3.2 * across + 2.2, max(3.3 * down, 0.2 * min(len(kinds), MAX_COLOURS) + 0.6)))
    legend = {}
    for position, (title, points) in enumerate(maps.items(), start=1):
        axes = figure.add_subplot(down, across, position, title=title, xticks=[], yticks=[])
        for role, name in kinds:
            own = [point for point in points if (point["role"], point["class"]) == (role, name)]
            colour = palette(coloured.index(name) % palette.N) if name in coloured else "lightgrey"
            label = f"{role}: {name}" if name in coloured else "known classes"
            xs, ys = ([point[axis] for point in own] for axis in "xy")
            legend[label] = axes.scatter(xs, ys, s=16, color=colour, marker=MARKERS[role], linewidths=0)
    labels = list(legend)[: MAX_COLOURS + 1]
    figure.legend([legend[label] for label in labels], labels, loc="outside right center", frameon=False)
    return figure


def prototype_heat_map(rows: list[PlannedRow]) -> Figure | None:
    if not (found := _first_with("prototypes", rows)):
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


def prototype_tsne(rows: list[PlannedRow]) -> Figure | None:
    if not (found := _first_with("prototypes", rows)):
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


def new_class_mixtures(rows: list[PlannedRow]) -> Figure | None:
    if not (found := _first_with("mixtures", rows)):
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


def known_and_unknown(rows: list[PlannedRow]) -> Figure | None:
    rows = [row for row in rows if row.task == OPEN_SET and row.summary("top1_new")]
    if not rows:
        return None
    figure = Figure(figsize=(8, 0.45 * len(rows) + 1.2))
    axes = figure.add_subplot(xlabel="top-1 after learning the new classes, % (mean ± standard deviation)")
    for metric, label, offset in (("top1_old", "known classes", -0.2), ("top1_new", "unknown classes", 0.2)):
        summaries = [row.summary(metric) for row in rows]
        means, spreads = 100 * np.array([(s.mean, s.spread or 0) if s else (0, 0) for s in summaries]).T
        axes.barh(np.arange(len(rows)) + offset, means, 0.4, xerr=spreads, label=label)
    _name_rows(axes, [row.name for row in rows])
    axes.invert_yaxis()
    axes.set_xlim(0, 100)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure


FIGURES = {
    draw.__name__: draw for draw in (tsne, prototype_heat_map, prototype_tsne, new_class_mixtures, known_and_unknown)
}


def write_figures(plan: Plan, folder: Path) -> list[Path]:
    written = []
    for name, draw in FIGURES.items():
        path = folder / f"{name}.png"
        path.unlink(missing_ok=True)
        if name not in plan.study.figures:
            continue
        with matplotlib.rc_context(STYLE):
            if figure := draw(plan.rows):
                figure.savefig(path, dpi=120)
                written.append(path)
            else:
                print(f"{path.name} is left out: no finished row has the data for it")
    return written


def _first_with(detail: str, rows: list[PlannedRow]) -> tuple[str, Results] | None:
    for row in rows:
        for measured in row.finished if row.task == OPEN_SET else []:
            results = measured.open_set[row.method]
            if results.details.get(detail):
                return row.name, results
    return None


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), names)
