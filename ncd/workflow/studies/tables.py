"""A study's tables: Markdown to read, and CSV to compute with."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ncd.core.files import write_atomically
from ncd.core.tables import write_csv
from ncd.workflow.studies.metrics import MAIN_METRICS, METHOD_LISTS, METRICS, NOT_SHARES, TASK_TITLES
from ncd.workflow.studies.outcome import Outcomes, Summary, finished, summarise
from ncd.workflow.studies.plan import Experiment, Plan, PlannedRow
from ncd.workflow.studies.settings import flattened

ALWAYS_STATED = ("data.root", "split.novel", "split.evaluate_on", "model.backbone")


def write_tables(
    plan: Plan, outcomes: Outcomes, names: Mapping[Experiment, str], figures: Sequence[Path], folder: Path
) -> str:
    """Returns the Markdown."""
    summaries = [
        [row.name, row.method, metric, round(found.mean, 6), found.spread and round(found.spread, 6), found.runs]
        for row in plan.rows
        for metric in _columns(plan, row.task)
        if (found := summarise(row, metric, outcomes))
    ]
    write_csv(folder / "table.csv", ["row", "method", "metric", "mean", "spread", "runs"], summaries)
    runs = [
        [row.name, row.method, names[experiment], metric, value]
        for row in plan.rows
        for experiment in row.experiments
        if experiment in outcomes
        for metric, value in outcomes[experiment].metrics(row.method).items()
    ]
    write_csv(folder / "runs.csv", ["row", "method", "experiment", "metric", "value"], runs)
    failed = [name for experiment, name in names.items() if experiment not in outcomes]
    text = _markdown(plan, outcomes, failed, figures)
    write_atomically(folder / "table.md", text.encode())
    return text


def _columns(plan: Plan, task: str) -> list[str]:
    return [metric for metric in plan.study.metrics if metric in METRICS[task]] or MAIN_METRICS[task]


def _markdown(plan: Plan, outcomes: Outcomes, failed: Sequence[str], figures: Sequence[Path]) -> str:
    study = plan.study
    parts = [f"# {_escaped(study.title or plan.name)}", study.notes.strip()]
    if failed:
        parts.append(f"**Incomplete.** These experiments failed: {', '.join(failed)}.")
    repeats = f"{len(study.repeats)} repeats × " if len(study.repeats) > 1 else ""
    parts.append(
        f"Mean ± sample standard deviation over {repeats}{study.seeds} seed{'s' * (study.seeds > 1)}. "
        f"Measured with {_protocol(plan)}."
    )
    if any(row.paper for row in plan.rows):
        parts.append(f"Columns marked *paper* are the authors' figures on their own data: {study.paper_data}.")
    tasks = dict.fromkeys(row.task for row in plan.rows)
    for task in tasks:
        if len(tasks) > 1:
            parts.append(f"## {TASK_TITLES[task]}")
        parts.append(_table([row for row in plan.rows if row.task == task], _columns(plan, task), outcomes))
    parts += [f"![{figure.stem}]({figure.name})" for figure in figures]
    return "\n\n".join(filter(None, parts)) + "\n"


def _protocol(plan: Plan) -> str:
    """The main settings and the changed ones, where all experiments agree."""
    first, *others = [flattened(plan.params_of(experiment)) for experiment in plan.experiments]
    names = [name for name in dict.fromkeys([*ALWAYS_STATED, *plan.shared]) if name not in METHOD_LISTS.values()]
    common = [name for name in names if name in first and all(other.get(name) == first[name] for other in others)]
    return ", ".join(f"`{name}={json.dumps(first[name], ensure_ascii=False)}`" for name in common) or "settings.yaml"


def _table(rows: Sequence[PlannedRow], metrics: Sequence[str], outcomes: Outcomes) -> str:
    papers = [metric for metric in metrics if any(metric in row.paper for row in rows)]
    header = ["", *map(_heading, metrics), "runs", *(f"*paper* {_heading(metric)}" for metric in papers)]
    lines = [header, ["---", *["---:"] * (len(header) - 1)]]
    for row in rows:
        count, planned = len(finished(row, outcomes)), len(row.experiments)
        ours = [_cell(summarise(row, metric, outcomes), metric, count) for metric in metrics]
        theirs = [_escaped(str(row.paper.get(metric, ""))) for metric in papers]
        lines.append([_escaped(row.name), *ours, str(count) if count == planned else f"{count} of {planned}", *theirs])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _heading(metric: str) -> str:
    return f"`{metric}`" if metric in NOT_SHARES else f"`{metric}` %"


def _cell(summary: Summary | None, metric: str, finished_runs: int) -> str:
    if summary is None:
        return "n/a"
    numbers = [number for number in (summary.mean, summary.spread) if number is not None]
    text = " ± ".join(f"{number:.2f}" if metric in NOT_SHARES else f"{100 * number:.1f}" for number in numbers)
    return text if summary.runs == finished_runs else f"{text} (from {summary.runs})"


def _escaped(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|$&]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))
