"""From a study to its experiments. Rows whose params differ only in the method share one."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from ncd.errors import NcdError
from ncd.workflow.params import check_method_names
from ncd.workflow.studies.definition import Row, Study
from ncd.workflow.studies.metrics import METHOD_LISTS, TASK_OF_METHOD
from ncd.workflow.studies.settings import Settings, flattened, with_settings

NO_METHODS: Settings = {name: [] for name in METHOD_LISTS.values()}


@dataclass(eq=False)
class Experiment:
    label: str  # the first row that needs it, with the repeat and the seed
    changes: Settings  # to `params.yaml`, the methods aside
    methods: list[str] = field(default_factory=list)

    def methods_of(self, task: str) -> list[str]:
        return [method for method in self.methods if TASK_OF_METHOD[method] == task]

    @property
    def settings(self) -> Settings:
        return self.changes | {name: self.methods_of(task) for task, name in METHOD_LISTS.items()}


@dataclass(frozen=True)
class PlannedRow:
    name: str
    method: str
    paper: dict[str, float | str]
    experiments: list[Experiment]

    @property
    def task(self) -> str:
        return TASK_OF_METHOD[self.method]


@dataclass(frozen=True)
class Plan:
    name: str
    study: Study
    params: dict[str, Any]  # `params.yaml` as it was at the start
    shared: Settings
    rows: list[PlannedRow]

    @property
    def experiments(self) -> list[Experiment]:
        return list(dict.fromkeys(experiment for row in self.rows for experiment in row.experiments))

    def params_of(self, experiment: Experiment) -> dict[str, Any]:
        return with_settings(self.params, experiment.settings)


def plan_study(
    name: str, study: Study, params: dict[str, Any], preset: Settings, overrides: Settings, only: Collection[str] = ()
) -> Plan:
    """Later ones win: `params`, the study's settings, `preset`, `overrides`, the repeat's and the row's."""
    _refuse_clashes(study, overrides)
    check_method_names(list(dict.fromkeys(only)), TASK_OF_METHOD)
    shared = study.settings | preset | overrides
    planned: list[tuple[dict[str, Any], Experiment]] = []
    rows: list[PlannedRow] = []
    for row in study.rows:
        for row_name, method in _named_methods(row, with_settings(params, shared | row.settings), overrides):
            if only and method not in only:
                continue
            if any((other.name, other.task) == (row_name, TASK_OF_METHOD[method]) for other in rows):
                raise NcdError(f"two rows are called {row_name}; give each its own name")
            experiments = []
            for run, changes in _runs(study, params, shared, row):
                others = with_settings(params, changes | NO_METHODS)
                experiment = next((found for same, found in planned if same == others), None)
                if experiment is None:
                    experiment = Experiment(f"{row_name}, {run}", changes)
                    planned.append((others, experiment))
                if experiment in experiments:
                    raise NcdError(f"two runs of {row_name} have the same params; make the repeats differ")
                if method not in experiment.methods:
                    experiment.methods.append(method)
                experiments.append(experiment)
            rows.append(PlannedRow(row_name, method, row.paper, experiments))
    if not rows:
        raise NcdError(f"none of the chosen methods is in the study {name}")
    return Plan(name, study, params, shared, rows)


def _refuse_clashes(study: Study, overrides: Settings) -> None:
    """Either side winning would leave a table that does not show what it says."""
    for varied in [*(row.settings for row in study.rows), *study.repeats]:
        if clashes := sorted(overrides.keys() & varied.keys()):
            raise NcdError(f"-S {clashes[0]}: this study varies that setting itself; edit a copy of its file")


def _named_methods(row: Row, params: dict[str, Any], overrides: Settings) -> list[tuple[str, str]]:
    listed = {task: _listed_methods(params, task) for task in METHOD_LISTS}
    if row.method is None:
        methods = [method for names in listed.values() for method in names]
        return [(f"{row.name}: {method}" if row.name else method, method) for method in methods]
    task = TASK_OF_METHOD[row.method]
    left_out = METHOD_LISTS.get(task) in overrides and row.method not in listed[task]
    return [] if left_out else [(row.name or row.method, row.method)]


def _listed_methods(params: dict[str, Any], task: str) -> list[str]:
    names = flattened(params).get(METHOD_LISTS[task])
    choices = [method for method, its_task in TASK_OF_METHOD.items() if its_task == task]
    if not isinstance(names, list) or any(name not in choices for name in names):
        raise NcdError(f"{METHOD_LISTS[task]} is {names!r}: expected a list of names from {', '.join(choices)}")
    return names


def _runs(study: Study, params: dict[str, Any], shared: Settings, row: Row) -> list[tuple[str, Settings]]:
    runs = []
    for number, repeat in enumerate(study.repeats, start=1):
        changes = shared | repeat | row.settings
        first_seed = flattened(with_settings(params, changes)).get("train.seed")
        if type(first_seed) is not int:
            raise NcdError(f"train.seed is {first_seed!r}: expected a whole number")
        which = f"repeat {number}, " if len(study.repeats) > 1 else ""
        seeds = range(first_seed, first_seed + study.seeds)
        runs += [(f"{which}seed {seed}", changes | {"train.seed": seed}) for seed in seeds]
    return runs
