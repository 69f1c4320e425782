"""A study's tables: Markdown to read, CSV to compute with, and the settings that they were measured with."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from ncd.core.files import write_atomically
from ncd.core.tables import write_csv
from ncd.evaluation.runs import COUNTS, HEADLINES
from ncd.workflow.studies.definition import METRICS
from ncd.workflow.studies.plan import METHOD_LISTS, Plan, PlannedRow, Summary, value_of, with_settings
from ncd.workflow.summary import TITLES
from ncd.workflow.yaml_text import yaml_text

ALWAYS_STATED = ("data.root", "split.novel", "split.evaluate_on", "model.backbone")
NOT_SHARES = {*COUNTS, "unknown_labels_per_class", "nmi", "ari", "silhouette"}


def write_tables(plan: Plan, figures: Sequence[Path], folder: Path) -> str:
    """Returns the Markdown."""
    summaries = [
        [row.name, row.method, metric, *map(_rounded, (found.mean, found.spread)), found.runs, _rounded(found.error)]
        for row in plan.rows
        for metric in _columns(plan, row.task)
        if (found := row.summary(metric))
    ]
    write_csv(folder / "table.csv", ["row", "method", "metric", "mean", "spread", "runs", "se"], summaries)
    runs = [
        [row.name, row.method, experiment.name, metric, value, run.split]
        for row in plan.rows
        for experiment in row.experiments
        for run in (experiment.measured.runs if experiment.measured else [])
        if run.method == row.method
        for metric, value in run.figures.items()
    ]
    write_csv(folder / "runs.csv", ["row", "method", "experiment", "metric", "value", "split"], runs)
    experiments = {
        experiment.name: {"methods": list(experiment.methods)}
        | {key: value for key, value in experiment.changes.items() if (key, value) not in plan.shared.items()}
        for experiment in plan.experiments
    }
    settings = {"experiments": experiments, "params": with_settings(plan.params, plan.shared)}
    write_atomically(folder / "settings.yaml", yaml_text(settings).encode())
    text = _markdown(plan, figures)
    write_atomically(folder / "table.md", text.encode())
    return text


def _rounded(number: float | None) -> float | None:
    return number and round(number, 6)


def _columns(plan: Plan, task: str) -> Sequence[str]:
    return [metric for metric in plan.study.metrics if metric in METRICS[task]] or HEADLINES[task]


def _markdown(plan: Plan, figures: Sequence[Path]) -> str:
    study = plan.study
    parts = [f"# {_escaped(study.title or plan.name)}", study.notes.strip()]
    if plan.failed:
        parts.append(f"**Incomplete.** These experiments failed: {', '.join(plan.failed)}.")
    parts.append(f"Mean ± standard error over the runs. Measured with {_protocol(plan)}.")
    if any(row.paper for row in plan.rows):
        parts.append(f"Columns marked *paper* are the authors' figures on their own data: {study.paper_data}.")
    tasks = dict.fromkeys(row.task for row in plan.rows)
    for task in tasks:
        if len(tasks) > 1:
            parts.append(f"## {TITLES[task]}")
        parts.append(_table([row for row in plan.rows if row.task == task], _columns(plan, task)))
    parts += [f"![{figure.stem}]({figure.name})" for figure in figures]
    return "\n\n".join(filter(None, parts)) + "\n"


def _protocol(plan: Plan) -> str:
    """The main settings and the changed ones, where all experiments agree."""
    params = [plan.params_of(experiment) for experiment in plan.experiments]
    stated = []
    for name in dict.fromkeys([*ALWAYS_STATED, *plan.shared]):
        first, *others = [value_of(sections, name) for sections in params]
        if name not in METHOD_LISTS.values() and all(other == first for other in others):
            # A backtick would end the code span, so it gets JSON's escape.
            stated.append(f"{name}={json.dumps(first, ensure_ascii=False)}".replace("`", "\\u0060"))
    return ", ".join(f"`{setting}`" for setting in stated) or "settings.yaml"


def _table(rows: Sequence[PlannedRow], metrics: Sequence[str]) -> str:
    papers = [metric for metric in metrics if any(metric in row.paper for row in rows)]
    header = ["", *map(_heading, metrics), "runs", *(f"*paper* {_heading(metric)}" for metric in papers)]
    lines = [header, ["---", *["---:"] * (len(header) - 1)]]
    for row in rows:
        count, failed = len(row.runs), len(row.experiments) - len(row.finished)
        ours = [_cell(row.summary(metric), metric, count) for metric in metrics]
        theirs = [_escaped(str(row.paper.get(metric, ""))) for metric in papers]
        lines.append([_escaped(row.name), *ours, f"{count} ({failed} failed)" if failed else str(count), *theirs])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _heading(metric: str) -> str:
    return f"`{metric}`" if metric in NOT_SHARES else f"`{metric}` %"


def _cell(summary: Summary | None, metric: str, finished_runs: int) -> str:
    if summary is None:
        return "n/a"
    numbers = [number for number in (summary.mean, summary.error) if number is not None]
    text = " ± ".join(f"{number:.2f}" if metric in NOT_SHARES else f"{100 * number:.1f}" for number in numbers)
    return text if summary.runs == finished_runs else f"{text} (from {summary.runs})"


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|$&]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))
