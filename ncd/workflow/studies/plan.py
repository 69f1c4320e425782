"""From a study to its rows and experiments. Rows whose params differ only in the method share an experiment."""

import re
from collections.abc import Collection, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from statistics import fmean, stdev
from typing import Any

from ncd.core.settings import suggestion
from ncd.errors import NcdError
from ncd.evaluation.results import Results
from ncd.evaluation.runs import Run, standard_error, values_of
from ncd.methods import BUILTIN, DISCOVERY, IMPORT_PATHS, OPEN_SET, OPEN_WORLD, is_import_path, method_class
from ncd.methods.discovery.base import Discovery
from ncd.workflow import paths
from ncd.workflow.check import known_sections
from ncd.workflow.params import check_method_names
from ncd.workflow.studies.definition import Row, Settings, Study
from ncd.workflow.yaml_text import load_editable, load_sections, yaml_text

METHOD_LISTS = {DISCOVERY: "discovery.methods", OPEN_SET: "open_set.methods"}
NO_METHODS: Settings = {name: [] for name in METHOD_LISTS.values()}
MAX_NAME_LENGTH = 100
MISSING = object()


@dataclass(frozen=True)
class Measured:
    """What a finished experiment gave."""

    runs: list[Run]
    map_points: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    open_set: dict[str, Results] = field(default_factory=dict)


@dataclass(eq=False)
class Experiment:
    name: str  # the study, the first row that needs it, the repeat and the seed; once it has run, its name in DVC
    changes: Settings  # to `params.yaml`, the methods aside
    methods: dict[str, str] = field(default_factory=dict)  # each with its task
    measured: Measured | None = None

    def methods_of(self, task: str) -> list[str]:
        return [method for method, its_task in self.methods.items() if its_task == task]

    @property
    def settings(self) -> Settings:
        return self.changes | {name: self.methods_of(task) for task, name in METHOD_LISTS.items()}


@dataclass(frozen=True)
class Summary:
    mean: float
    spread: float | None  # the sample standard deviation, which one run does not have
    error: float | None  # the mean's standard error
    runs: int


@dataclass(frozen=True)
class PlannedRow:
    name: str
    method: str
    task: str
    paper: dict[str, float | str]
    experiments: list[Experiment]

    @property
    def finished(self) -> list[Measured]:
        return [experiment.measured for experiment in self.experiments if experiment.measured]

    @property
    def runs(self) -> list[Run]:
        return [run for measured in self.finished for run in measured.runs if run.method == self.method]

    def summary(self, metric: str) -> Summary | None:
        if not (values := values_of(self.runs, metric)):
            return None
        splits = dict.fromkeys(run.split for run in self.runs if metric in run.figures)
        # Runs on one split are alike, so more seeds of it must not pass for more splits.
        means = [fmean(values_of((run for run in self.runs if run.split == split), metric)) for split in splits]
        units = means if len(means) > 1 else values
        return Summary(fmean(units), stdev(values) if len(values) > 1 else None, standard_error(units), len(values))


@dataclass(frozen=True)
class Plan:
    name: str
    study: Study
    params_file: Any  # as it was at the start, with its comments
    params: dict[str, Any]  # the same, with a default for each setting that it leaves out
    shared: Settings
    rows: list[PlannedRow]

    @property
    def experiments(self) -> list[Experiment]:
        return list(dict.fromkeys(experiment for row in self.rows for experiment in row.experiments))

    @property
    def failed(self) -> list[str]:
        return [experiment.name for experiment in self.experiments if not experiment.measured]

    def params_of(self, experiment: Experiment) -> dict[str, Any]:
        return with_settings(self.params, experiment.settings)

    def params_text(self, experiment: Experiment) -> str:
        """The experiment's `params.yaml`. Defaults stay left out, or DVC would not reuse the user's own run."""
        file = deepcopy(self.params_file)
        for name, value in experiment.settings.items():
            is_default = value_of(file, name) is MISSING and repr(value) == repr(value_of(self.params, name))
            # `dvc.yaml` reads the lists of methods, and knows no defaults.
            if name in NO_METHODS or not is_default:
                _set(file, name, value)
        return yaml_text(file)


def plan_study(name: str, study: Study, preset: Settings, overrides: Settings, only: Collection[str] = ()) -> Plan:
    """Later ones win: `params.yaml`, the study's settings, `preset`, `overrides`, the repeat's and the row's."""
    _refuse_clashes(study, overrides)
    for method in only:
        task_of(method)
    shared = study.settings | preset | overrides
    params_file, params = load_editable(paths.PARAMS), _params_with_defaults(study, shared)
    planned: list[tuple[dict[str, Any], Experiment]] = []
    rows: list[PlannedRow] = []
    for row in study.rows:
        for row_name, method in _named_methods(row, with_settings(params, shared | row.settings), overrides):
            if only and method not in only:
                continue
            task, experiments = task_of(method), []
            if any((other.name, other.task) == (row_name, task) for other in rows):
                raise NcdError(f"two rows are called {row_name}; give each its own name")
            for run, changes in _runs(study, params, shared, row):
                others = with_settings(params, changes | NO_METHODS)
                experiment = next((found for same, found in planned if same == others), None)
                if experiment is None:
                    experiment = Experiment(f"{slug(f'{name} {row_name}')}-{slug(run)}", changes)
                    if any(other.name == experiment.name for _, other in planned):
                        experiment.name += f"-{len(planned) + 1}"
                    planned.append((others, experiment))
                if experiment in experiments:
                    raise NcdError(f"two runs of {row_name} have the same params; make the repeats differ")
                experiment.methods[method] = task
                experiments.append(experiment)
            rows.append(PlannedRow(row_name, method, task, row.paper, experiments))
    if not rows:
        raise NcdError(f"none of the chosen methods is in the study {name}")
    return Plan(name, study, params_file, params, shared, rows)


def task_of(method: str) -> str:
    try:
        check_method_names([method], IMPORT_PATHS)
    except ValueError as error:
        raise NcdError(str(error)) from None
    if method == OPEN_WORLD:
        return OPEN_WORLD
    return DISCOVERY if issubclass(method_class(method), Discovery) else OPEN_SET


def with_settings(params: dict[str, Any], settings: Settings) -> dict[str, Any]:
    changed = deepcopy(params)
    for name, value in settings.items():
        if "." not in name or value_of(params, name) is MISSING:
            raise NcdError(f"{name} is not a setting{suggestion(name, _dotted_names(params))}")
        _set(changed, name, value)
    return changed


def value_of(params: Any, name: str) -> Any:
    for key in name.split("."):
        params = params.get(key, MISSING) if isinstance(params, dict) else MISSING
    return params


def slug(text: str) -> str:
    """Safe as a file name and as a git reference."""
    return "-".join(re.findall(r"[a-z0-9_]+", text.lower()))[:MAX_NAME_LENGTH] or "study"


def _set(params: dict[str, Any], name: str, value: Any) -> None:
    *parents, key = name.split(".")
    for parent in parents:
        if not isinstance(params.get(parent), dict):
            params[parent] = {}
        params = params[parent]
    params[key] = deepcopy(value)


def _dotted_names(params: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in params.items():
        yield from _dotted_names(value, f"{prefix}{key}.") if isinstance(value, dict) else [f"{prefix}{key}"]


def _params_with_defaults(study: Study, shared: Settings) -> dict[str, Any]:
    written = {name: section for name, section in load_sections(paths.PARAMS).items() if section is not None}
    named = [row.method for row in study.rows]
    for name in METHOD_LISTS.values():
        for names in (value_of(written, name), shared.get(name), *(row.settings.get(name) for row in study.rows)):
            named += names if isinstance(names, list) else []
    sections = known_sections(_own_methods(named))
    return dict(_merged({name: model().model_dump(by_alias=True) for name, model in sections.items()}, written))


def _merged(default: Any, written: Any) -> Any:
    if isinstance(default, dict) and isinstance(written, dict):
        return default | {key: _merged(default.get(key), value) for key, value in written.items()}
    return written


def _own_methods(names: Iterable[object]) -> list[str]:
    return [name for name in names if isinstance(name, str) and is_import_path(name)]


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
    task = task_of(row.method)
    left_out = METHOD_LISTS.get(task) in overrides and row.method not in listed[task]
    return [] if left_out else [(row.name or row.method, row.method)]


def _listed_methods(params: dict[str, Any], task: str) -> list[str]:
    names, choices = value_of(params, METHOD_LISTS[task]), list(BUILTIN[task])
    if not isinstance(names, list) or any(name not in [*choices, *_own_methods(names)] for name in names):
        expected = f"a list of import paths or of names from {', '.join(choices)}"
        raise NcdError(f"{METHOD_LISTS[task]} is {names!r}: expected {expected}")
    return names


def _runs(study: Study, params: dict[str, Any], shared: Settings, row: Row) -> list[tuple[str, Settings]]:
    runs = []
    for number, repeat in enumerate(study.repeats, start=1):
        changes = shared | repeat | row.settings
        first_seed = value_of(with_settings(params, changes), "train.seed")
        if type(first_seed) is not int:
            raise NcdError(f"train.seed is {first_seed!r}: expected a whole number")
        which = f"repeat {number}, " if len(study.repeats) > 1 else ""
        seeds = range(first_seed, first_seed + study.seeds)
        runs += [(f"{which}seed {seed}", changes | {"train.seed": seed}) for seed in seeds]
    return runs
