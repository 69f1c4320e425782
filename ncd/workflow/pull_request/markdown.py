"""The review as Markdown. Whatever comes from the pull request is set as code, so it cannot link, mention or format."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ncd.workflow.pull_request.lock import Stale

# DVC's form: by file, then by name, the keys "old", "new" and, for numbers, "diff".
Diff = Mapping[str, Mapping[str, Mapping[str, Any]]]

MAX_CELL_CHARACTERS = 200
# Three such tables fit in the 65,536 characters of a GitHub comment.
MAX_TABLE_CHARACTERS = 20_000


def review_markdown(base: str, stale: Sequence[Stale], params: Diff, metrics: Diff) -> str:
    if stale:
        rows = [[code(entry.stage), f"{code(entry.subject)} {entry.change}"] for entry in stale]
        advice = "Run `dvc repro`, then commit `dvc.lock` and `metrics/`."
        lock = ["### `dvc.lock` is out of date", advice, _table(["Stage", "Reason"], rows)]
    else:
        lock = ["### `dvc.lock` matches the code and params"]
    params_table = _table(["File", "Param", "Base", "This branch"], _rows(params, ["old", "new"]))
    metrics_table = _table(["File", "Metric", "Base", "This branch", "Change"], _rows(metrics, ["old", "new", "diff"]))
    against = f"against {code(base)}"
    return "\n\n".join([*lock, f"### Params {against}", params_table, f"### Metrics {against}", metrics_table]) + "\n"


def code(value: object) -> str:
    """A code span that is safe in a table's cell."""
    if isinstance(value, float):
        value = f"{value:.5g}"
    text = " ".join((value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)).split())
    if len(text) > MAX_CELL_CHARACTERS:
        text = f"{text[:MAX_CELL_CHARACTERS]}…"
    # Renderers disagree on a pipe that follows a backslash, so a space parts them.
    text = text.replace("\\|", "\\ |").replace("|", "\\|")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{text}{fence}" if text and "`" not in text else f"{fence} {text} {fence}"


def _rows(diff: Diff, columns: list[str]) -> list[list[str]]:
    return [
        [code(file), code(name), *("-" if change.get(key) is None else code(change[key]) for key in columns)]
        for file, changes in sorted(diff.items())
        for name, change in sorted(changes.items())
    ]


def _table(header: list[str], rows: Sequence[Iterable[str]]) -> str:
    if not rows:
        return "No change."
    table = f"| {' | '.join(header)} |\n|{'---|' * len(header)}"
    for shown, row in enumerate(rows):
        if len(table) > MAX_TABLE_CHARACTERS:
            return f"{table}\n\nAnd {len(rows) - shown} more."
        table += f"\n| {' | '.join(row)} |"
    return table
