"""The headline figures of a run, in a few lines that fit a terminal."""

import json
from collections.abc import Mapping
from typing import Any

from ncd.evaluation.runs import HEADLINES, figure_text
from ncd.workflow import paths

TITLES = {"discovery": "Discovery", "open_set": "Open set", "open_world": "Open world", "timeline": "Recordings"}
MIN_COLUMN_WIDTH = 12


def summary() -> str:
    data, loop = _metrics("data"), _metrics("open_world")
    roles = ("labelled", "unlabelled", "held_out", "bad")
    counts = ", ".join(f"{count} {role.replace('_', ' ')}" for role in roles if (count := data[f"{role}_clips"]))
    tables = {"discovery": _metrics("discovery"), "open_set": _metrics("open_set"), "open_world": {"open_world": loop}}
    width = 2 + max(len(name) for rows in tables.values() for name in rows)
    parts = [counts and f"Clips: {counts}", *(_table(task, rows, width) for task, rows in tables.items())]
    if timeline := _metrics("timeline"):
        baseline = {name: timeline[f"baseline_{name}"] for name in HEADLINES["timeline"]}
        parts.append(_table("timeline", {"timeline": timeline, "commonest": baseline}, width))
    if runs := max(figures.get("runs", 0) for rows in tables.values() for figures in rows.values()):
        parts[0] += f"\nMean ± standard error of {runs} runs"
    unnamed = None if "runs" in loop else loop.get("groups_unnamed")
    waiting = f" ({unnamed} cluster{'s' * (unnamed > 1)} to name)" if unnamed else ""
    places = f"Report: {paths.REPORT.as_posix()}\nAll figures: {paths.METRICS.as_posix()}/"
    parts.append(f"Watch and label: ncd review{waiting}\n{places}")
    return "\n\n".join(filter(None, parts))


def _table(task: str, rows: Mapping[str, Mapping[str, float]], width: int) -> str:
    shown = [key for key in HEADLINES[task] if any(key in figures for figures in rows.values())]
    lines = [[TITLES[task], *shown]]
    for name, figures in rows.items():
        lines.append([f"  {name}", *(figure_text(figures, k) if k in figures else "-" for k in shown)])
    widths = [2 + max(len(key), MIN_COLUMN_WIDTH) for key in shown]
    return (
        "\n".join(name.ljust(width) + "".join(map(str.rjust, cells, widths)) for name, *cells in lines) if shown else ""
    )


def _metrics(name: str) -> Any:
    return json.loads((paths.METRICS / f"{name}.json").read_bytes())


if __name__ == "__main__":
    print(summary())
