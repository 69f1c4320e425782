"""Checking a study's experiments, running them, and writing its folder."""

import json
import logging
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from ncd.errors import NcdError
from ncd.evaluation.results import Results
from ncd.evaluation.runs import RUNS_FILE, read_runs
from ncd.methods import DISCOVERY, OPEN_SET, OPEN_WORLD, is_import_path
from ncd.workflow import check, paths
from ncd.workflow.params import ParamsFile
from ncd.workflow.studies.clone import LOCK_FILE, scratch_clone
from ncd.workflow.studies.figures import write_figures
from ncd.workflow.studies.plan import Experiment, Measured, Plan, slug
from ncd.workflow.studies.tables import write_tables
from ncd.workflow.yaml_text import load_sections, load_yaml

CLONES = Path(".ncd/studies/scratch")
LOGS = Path(".ncd/studies/logs")
# What the clone cannot hold still, and the sections of `params.yaml` that may rightly change it.
OUTSIDE_INPUTS = {
    paths.MEDIA: ("the videos", ("demo", "data")),
    paths.ANNOTATIONS: ("the labels", ("demo", "data")),
    paths.ANSWERS: ("the labels", ("demo", "data", "split")),
    paths.WEIGHTS_CHECKSUMS: ("the weights", ("model",)),
    paths.CODE: ("the installed ncd", ()),
}


def run_study(plan: Plan, folder: Path) -> None:
    """A failed experiment does not stop the others. It is named once the table is written."""
    check_experiments(plan)
    folder.mkdir(parents=True, exist_ok=True)
    packages = {row.method.partition(".")[0] for row in plan.rows if is_import_path(row.method)}
    first_inputs: dict[str, str] = {}
    with scratch_clone(CLONES / slug(plan.name), packages) as clone:
        for number, experiment in enumerate(plan.experiments, start=1):
            log = LOGS / f"{experiment.name}.log"
            print(f"[{number}/{len(plan.experiments)}] {experiment.name}, see {log}", flush=True)
            try:
                clone.run(experiment.name, plan.params_text(experiment), OPEN_WORLD in experiment.methods, log)
                _refuse_changed_inputs(clone.project, plan.params_of(experiment), first_inputs)
                experiment.name = clone.hand_over(experiment.name)
            except NcdError as error:
                print(f"  failed: {error}", flush=True)
                continue
            experiment.measured = read_measured(clone.project, experiment)
            print(f"  {'finished' if _has_trained(log) else 'reused'}: {experiment.name}", flush=True)
        print(write_tables(plan, write_figures(plan, folder), folder))
    print(f"Written to {folder}")
    if plan.failed:
        raise NcdError(f"{len(plan.failed)} of {len(plan.experiments)} experiments failed: {', '.join(plan.failed)}")


def check_experiments(plan: Plan) -> None:
    # Each experiment would warn of the sections of the methods that it leaves out.
    level = check.logger.level
    check.logger.setLevel(logging.ERROR)
    try:
        for experiment in plan.experiments:
            params = ParamsFile(sections=load_yaml(plan.params_text(experiment)))
            check.check_settings(params)
            check.check_dataset(params, before_demo=True)
    except NcdError as error:
        # The value may well come from the study or from -S.
        raise NcdError(f"{experiment.name}: {str(error).removeprefix(f'{paths.PARAMS}: ')}") from None
    finally:
        check.logger.setLevel(level)


def read_measured(project: Path, experiment: Experiment) -> Measured:
    points = json.loads((project / paths.METRICS / "plots/tsne.json").read_bytes())
    return Measured(
        read_runs((project / paths.METRICS / RUNS_FILE).read_bytes()),
        {name: [point for point in points if point["method"] == name] for name in experiment.methods_of(DISCOVERY)},
        {
            name: replace(Results.load(project / paths.OPEN_SET / name), keys=[], outputs={})
            for name in experiment.methods_of(OPEN_SET)
        },
    )


def _refuse_changed_inputs(project: Path, params: dict[str, Any], first_inputs: dict[str, str]) -> None:
    """One table must not mix two datasets. The hashes are DVC's, from the stages that have just been checked."""
    stages = load_sections(project / LOCK_FILE)["stages"]
    records = [stages.get(name, {}) for name in ("code", "split", "decode", "embed", OPEN_WORLD)]
    entries = [entry for record in records for kind in ("deps", "outs") for entry in record.get(kind, [])]
    hashes = {Path(entry["path"]): entry["md5"] for entry in entries}
    for path, (subject, sections) in OUTSIDE_INPUTS.items():
        key = repr([path, *(params[name] for name in sections)])
        if path in hashes and first_inputs.setdefault(key, hashes[path]) != hashes[path]:
            raise NcdError(f"{subject} changed while the study ran")


def _has_trained(log: Path) -> bool:
    return bool(re.search(rb"Running stage '(discover@|open_set@|open_world)", log.read_bytes()))
