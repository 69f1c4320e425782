"""The NEV-NCD paper's Fig. 3."""

from matplotlib import colormaps
from matplotlib.figure import Figure

from ncd.workflow.studies.metrics import DISCOVERY
from ncd.workflow.studies.outcome import Outcomes, finished
from ncd.workflow.studies.plan import PlannedRow

PANELS_ACROSS = 4
MAX_COLOURS = 20
MARKERS = {"known": "o", "novel": "^"}


def tsne(rows: list[PlannedRow], outcomes: Outcomes) -> Figure | None:
    maps = {
        row.name: points
        for row in rows
        if row.task == DISCOVERY and (runs := finished(row, outcomes)) and (points := runs[0].map_points(row.method))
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
