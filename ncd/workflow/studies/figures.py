"""Which figures a study has, and writing them. Those of single models show a row's first finished run."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from ncd.workflow.studies import discovery_figures, open_set_figures
from ncd.workflow.studies.outcome import Outcomes
from ncd.workflow.studies.plan import Plan, PlannedRow

FIGURES: dict[str, Callable[[list[PlannedRow], Outcomes], Figure | None]] = {
    "tsne": discovery_figures.tsne,
    "prototype_heat_map": open_set_figures.prototype_heat_map,
    "prototype_tsne": open_set_figures.prototype_tsne,
    "new_class_mixtures": open_set_figures.new_class_mixtures,
    "known_and_unknown": open_set_figures.known_and_unknown,
}
# Without parse_math, a class name with two dollar signs would be read as TeX.
STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "figure.constrained_layout.use": True,
    "font.size": 9,
}


def write_figures(plan: Plan, outcomes: Outcomes, folder: Path) -> list[Path]:
    written = []
    for name, draw in FIGURES.items():
        path = folder / f"{name}.png"
        path.unlink(missing_ok=True)
        if name not in plan.study.figures:
            continue
        with matplotlib.rc_context(STYLE):
            if figure := draw(plan.rows, outcomes):
                figure.savefig(path, dpi=120)
                written.append(path)
            else:
                print(f"{path.name} is left out: no finished row has the data for it")
    return written
