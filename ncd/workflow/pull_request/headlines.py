"""How each headline figure has changed since the base branch, and whether that is more than noise."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from ncd.evaluation.runs import HEADLINES, RUNS_FILE, Change, Run, paired_change, read_runs, unpaired_change
from ncd.workflow import paths
from ncd.workflow.git import GitError, git

BETTER, WORSE, WITHIN_NOISE, NO_ESTIMATE = "better", "worse", "within noise", "no estimate of the noise"
# Each file is either one method's figures, or holds them by method.
BY_METHOD = ("discovery", "open_set")


class Headline(NamedTuple):
    method: str
    figure: str
    before: dict[str, Any]  # all the method's figures
    after: dict[str, Any]
    change: Change
    is_paired: bool

    @property
    def verdict(self) -> str:
        if not self.change.exceeds_noise:
            return NO_ESTIMATE if self.change.error is None else WITHIN_NOISE
        gain = self.change.difference
        if self.figure == "labels_per_class":
            gain = -gain
        elif self.figure == "classes_found":
            misses = [abs(side[self.figure] - side.get("classes_hidden", 0)) for side in (self.before, self.after)]
            gain = misses[0] - misses[1]
        return BETTER if gain > 0 else WORSE


@dataclass(frozen=True)
class Side:
    """The metrics of one commit, or of the working tree."""

    figures: dict[tuple[str, str], dict[str, Any]]  # by task and method
    runs: list[Run]
    hardware: str | None

    @classmethod
    def read(cls, commit: str | None = None) -> "Side":
        figures: dict[tuple[str, str], dict[str, Any]] = {}
        for task in HEADLINES:
            content = json.loads(_text(commit, f"{task}.json") or "{}")
            figures |= {(task, name): own for name, own in (content if task in BY_METHOD else {task: content}).items()}
        hardware = json.loads(_text(commit, "data.json") or "{}").get("hardware")
        return cls(figures, read_runs(_text(commit, RUNS_FILE) or "[]"), hardware)

    def runs_of(self, task: str, method: str) -> list[Run]:
        return [run for run in self.runs if (run.task, run.method) == (task, method)]


def compare(base: Side, branch: Side) -> list[Headline]:
    """The figures that both sides have."""
    headlines = []
    for (task, method), after in branch.figures.items():
        before = base.figures.get((task, method), {})
        for figure in (name for name in HEADLINES[task] if name in before and name in after):
            paired = paired_change(base.runs_of(task, method), branch.runs_of(task, method), figure)
            change = paired or unpaired_change(before, after, figure)
            headlines.append(Headline(method, figure, before, after, change, bool(paired)))
    return headlines


def _text(commit: str | None, name: str) -> str | None:
    path = paths.METRICS / name
    with suppress(GitError, FileNotFoundError):
        return git("show", f"{commit}:./{path.as_posix()}") if commit else path.read_text(encoding="utf-8")
    return None
