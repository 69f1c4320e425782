"""Running a study's experiments and writing its folder."""

import re
from pathlib import Path

from ruamel.yaml import YAML

from ncd.core.files import digest, write_atomically
from ncd.errors import NcdError
from ncd.workflow import paths
from ncd.workflow.studies.bench import open_bench
from ncd.workflow.studies.figures import write_figures
from ncd.workflow.studies.inputs import inputs_digest
from ncd.workflow.studies.outcome import Outcome
from ncd.workflow.studies.plan import Experiment, Plan
from ncd.workflow.studies.settings import with_settings, yaml_text
from ncd.workflow.studies.snapshot import Snapshot
from ncd.workflow.studies.tables import write_tables

STATE = Path(".ncd/studies")


def run_study(plan: Plan, folder: Path) -> None:
    """A failed experiment does not stop the others. It is named once the table is written."""
    inputs = {experiment: _checked_inputs(plan, experiment) for experiment in plan.experiments}
    folder.mkdir(parents=True, exist_ok=True)
    snapshot = Snapshot()
    commented_params = YAML().load(paths.PARAMS)
    if commented_params != plan.params:
        raise NcdError(f"{paths.PARAMS} was edited while the study started; run it again")
    state = STATE.resolve()
    names: dict[Experiment, str] = {}
    outcomes: dict[Experiment, Outcome] = {}
    with open_bench(state / "benches" / _slug(plan.name), snapshot) as bench:
        for number, experiment in enumerate(inputs, start=1):
            key = digest(snapshot.code_digest, inputs[experiment], experiment.methods)
            name = names[experiment] = f"{_slug(f'{plan.name} {experiment.label}')}-{key[:8]}"
            outcome, log = Outcome(state / "outcomes" / key), STATE / "logs" / f"{name}.log"
            is_done = outcome.folder.exists()
            print(f"[{number}/{len(inputs)}] {name}: {'reused' if is_done else f'running, see {log}'}", flush=True)
            if not is_done:
                try:
                    bench.run(experiment, yaml_text(with_settings(commented_params, experiment.settings)), log)
                    if inputs_digest(plan.params_of(experiment)) != inputs[experiment]:
                        raise NcdError("the data changed while the study ran")
                except NcdError as error:
                    print(f"  failed: {error}", flush=True)
                    continue
                bench.keep(experiment, outcome)
            snapshot.record_experiment(name, outcome.tracked)
            outcomes[experiment] = outcome

    _write_settings(plan, names, folder)
    print(write_tables(plan, outcomes, names, write_figures(plan, outcomes, folder), folder))
    print(f"Written to {folder}")
    if failed := [name for experiment, name in names.items() if experiment not in outcomes]:
        raise NcdError(f"{len(failed)} of {len(names)} experiments failed: {', '.join(failed)}")


def _checked_inputs(plan: Plan, experiment: Experiment) -> str:
    try:
        return inputs_digest(plan.params_of(experiment))
    except NcdError as error:
        raise NcdError(f"{plan.name} ({experiment.label}): {error}") from None


def _write_settings(plan: Plan, names: dict[Experiment, str], folder: Path) -> None:
    experiments = {
        name: {"methods": experiment.methods}
        | {key: value for key, value in experiment.changes.items() if (key, value) not in plan.shared.items()}
        for experiment, name in names.items()
    }
    content = {"experiments": experiments, "params": with_settings(plan.params, plan.shared)}
    write_atomically(folder / "settings.yaml", yaml_text(content).encode())


def _slug(text: str) -> str:
    """Safe as a file name and as a git reference."""
    return "-".join(re.findall(r"[a-z0-9_]+", text.lower()))[:100] or "study"
