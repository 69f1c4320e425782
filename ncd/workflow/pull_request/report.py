"""The report in Markdown. Whatever comes from the pull request is set as code, so it cannot link, mention or format."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from dvc.exceptions import DvcException
from dvc.repo import Repo

from ncd.errors import NcdError
from ncd.evaluation.runs import figure_text, with_error
from ncd.workflow.git import GitError, find_commit, git
from ncd.workflow.pull_request.headlines import BETTER, NO_ESTIMATE, WITHIN_NOISE, WORSE, Headline, Side, compare
from ncd.workflow.pull_request.lock import Stale, stale_stages

# DVC's form: by file, then by name, the keys "old", "new" and, for numbers, "diff".
Diff = Mapping[str, Mapping[str, Mapping[str, Any]]]

MAX_CELL_CHARACTERS = 200
# Four such tables fit in the 65,536 characters of a GitHub comment.
MAX_TABLE_CHARACTERS = 15_000


def report(base: str, remote: str) -> tuple[list[Stale], str]:
    """What is out of date in `dvc.lock`, and the Markdown of that and of the changes in params and metrics."""
    if not Path("dvc.yaml").is_file():
        raise NcdError("there is no dvc.yaml here; run `ncd pr` in the project's top folder")
    commit = _base_commit(base, remote)
    try:
        with Repo() as repo:
            stale = stale_stages(repo, commit)
            params, metrics = (kind.diff(a_rev=commit).get("diff", {}) for kind in (repo.params, repo.metrics))
    except DvcException as error:
        raise NcdError(f"DVC cannot read the project: {' '.join(str(error).split())}") from None
    try:
        headlines = headline_markdown(Side.read(commit), Side.read())
    except (ValueError, TypeError, AttributeError) as error:
        raise NcdError(f"a file in metrics/ is not as `evaluate` writes it ({error}); run `dvc repro`") from None
    return stale, markdown(base, stale, params, metrics, headlines)


def markdown(base: str, stale: Sequence[Stale], params: Diff, metrics: Diff, headlines: str = "") -> str:
    """DVC's own `--md` is of no use here, because it leaves names and values unescaped."""
    if stale:
        rows = [[code(entry.stage), f"{code(entry.subject)} {entry.change}"] for entry in stale]
        advice = "Run `dvc repro`, then commit `dvc.lock` and `metrics/`."
        lock = ["### `dvc.lock` is out of date", advice, _table(["Stage", "Reason"], rows)]
    else:
        lock = ["### `dvc.lock` matches the code and params"]
    params_table = _table(["File", "Param", "Base", "This branch"], _rows(params, ["old", "new"]))
    metrics_table = _table(["File", "Metric", "Base", "This branch", "Change"], _rows(metrics, ["old", "new", "diff"]))
    against = f"against {code(base)}"
    parts = [f"### Metrics {against}", headlines, f"### Params {against}", params_table]
    if metrics:
        parts += ["<details><summary>Every changed metric</summary>", metrics_table, "</details>"]
    return "\n\n".join(filter(None, [*lock, *parts] if stale else [*parts, *lock])) + "\n"


def headline_markdown(base: Side, branch: Side) -> str:
    headlines = compare(base, branch)
    changed = [each for each in headlines if each.before[each.figure] != each.after[each.figure]]
    order = [WORSE, BETTER, NO_ESTIMATE, WITHIN_NOISE]
    changed.sort(key=lambda each: order.index(each.verdict))
    counts = Counter(each.verdict for each in changed) + Counter(unchanged=len(headlines) - len(changed))
    tally = ", ".join(f"{name}: {count}" for name, count in counts.items())
    parts = [f"**Headline figures.** {tally.capitalize() or 'The two sides have none in common'}."]
    if base.hardware and branch.hardware and base.hardware != branch.hardware:
        parts.append(
            f"**The features came from different hardware:** {code(base.hardware)} on the base, and "
            f"{code(branch.hardware)} on this branch. Its rounding alone moves the figures a little."
        )
    if changed:
        parts.append(_table(["Method", "Figure", "Base", "This branch", "Change", "Verdict"], list(map(_row, changed))))
        parts.append("± is the standard error, and noise is judged at 99%.")
    if unpaired := dict.fromkeys(each.method for each in changed if not each.is_paired):
        parts.append(f"Not compared run by run, for want of runs on the same splits: {', '.join(map(code, unpaired))}.")
    return "\n\n".join(parts)


def _row(headline: Headline) -> list[str]:
    name, change, verdict = headline.figure, headline.change, headline.verdict
    sides = [figure_text(side, name) for side in (headline.before, headline.after)]
    marked = f"**{verdict}**" if change.exceeds_noise else verdict
    return [code(headline.method), code(name), *sides, with_error(name, change.difference, change.error, "+"), marked]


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


def _base_commit(branch: str, remote: str) -> str:
    """The tip of the base branch, fetched if this clone lacks it."""
    tracking = f"refs/remotes/{remote}/{branch}"
    if commit := find_commit(tracking) or find_commit(branch):
        return commit
    # A depth would make a full clone shallow.
    depth = ["--depth=1"] if git("rev-parse", "--is-shallow-repository") == "true" else []
    try:
        git("fetch", "--no-tags", *depth, "--", remote, f"+refs/heads/{branch}:{tracking}")
    except GitError as error:
        raise NcdError(f"the base branch {branch} cannot be fetched from {remote}: {error.cause}") from None
    return git("rev-parse", tracking)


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
