"""`ncd study` with real DVC."""

import csv
import json
import re
import shutil
import subprocess
import time

import pytest

from ncd.workflow.yaml_text import load_yaml, yaml_text
from tests.project import REPOSITORY, TINY, Project, stages_run

STUDY = """
seeds: 1
rows:
  - {name: Plain, method: kmeans}
  - {method: open_world}
  - {name: Diverging, method: nev_ncd, settings: {train.learning_rate: 1.0e+30}}
  - {name: Other classes, method: kmeans, settings: {split.seed: 1}}
"""
OWN_STUDY = """
seeds: 2
rows: [{name: Single, method: lab.own.Agglomerative, settings: {agglomerative.linkage: single}}]
"""
IDENTITY = {"COUNT": "2", "KEY_0": "user.name", "VALUE_0": "Test", "KEY_1": "user.email", "VALUE_1": "test@example.com"}


def users_view(project):
    commands = [("status", "--porcelain", "--", ":!studies"), ("diff",), ("diff", "--cached"), ("stash", "list")]
    files = [*(project.root / "data/split").iterdir(), project.root / ".git/HEAD"]
    return [project.run("git", *command).stdout for command in commands], {file: file.read_bytes() for file in files}


def wait_for(study, root, log_name, text):
    while not any(text in log.read_bytes() for log in root.glob(f".ncd/studies/logs/{log_name}")):
        assert study.poll() is None
        time.sleep(0.05)


def kill_during_second_experiment(project):
    """Only `ncd` is killed. DVC lives on, and the next study has to wait for it."""
    study = subprocess.Popen(["ncd", "study", "mine.yaml"], cwd=project.root, env=project.environment)
    wait_for(study, project.root, "*diverging*", b"Running stage")
    study.kill()
    study.wait()


def experiments(project):
    shown = json.loads(project.run("dvc", "exp", "show", "--json").stdout)[1]["experiments"]
    return [experiment["revs"][0]["data"] for experiment in shown]


def accuracies(project, study):
    with (project.root / "studies" / study / "table.csv").open() as file:
        return {row["row"]: float(row["mean"]) for row in csv.DictReader(file) if row["metric"] in ("acc", "top1")}


def test_a_study_survives_a_kill_and_names_the_experiment_that_failed(project):
    (project.root / "mine.yaml").write_text(STUDY)
    project.set({"loss.temperature": 0.2})
    before = users_view(project)
    kill_during_second_experiment(project)
    assert users_view(project) == before

    finished = project.run("ncd", "study", "mine.yaml", check=False)
    lines = finished.stdout.splitlines()
    assert finished.returncode == 1
    assert lines[-1].startswith("error: 1 of 3 experiments failed: mine-diverging-seed-0")
    assert "failed: the loss turned NaN" in finished.stdout
    assert re.findall(r"^  (\w+): ", finished.stdout, re.MULTILINE) == ["reused", "failed", "finished"]
    assert users_view(project) == before
    (log,) = (project.root / ".ncd/studies/logs").glob("*other-classes*")
    assert stages_run(log.read_text()) == {"settings", "scan", "split", "discover@kmeans", "evaluate"}

    table = accuracies(project, "mine")
    assert table["open_world"] == project.json("metrics/open_world.json")["top1"]
    assert table["Plain"] == project.json("metrics/discovery.json")["kmeans"]["acc"]
    shown = []
    for data in experiments(project):
        params, metrics = data["params"]["params.yaml"]["data"], data["metrics"]["metrics/discovery.json"]["data"]
        assert params["loss"]["temperature"] == 0.2
        has_open_world = bool(data["metrics"]["metrics/open_world.json"].get("data"))
        shown.append((params["split"]["seed"], metrics["kmeans"]["acc"], has_open_world))
    # The table is a mean of figures that were rounded one by one.
    plain, other = (pytest.approx(table[row], abs=1e-4) for row in ("Plain", "Other classes"))
    assert sorted(shown) == [(0, plain, True), (1, other, False)]


def test_a_new_project_with_few_params_studies_a_method_of_its_own(finished_project, tmp_path):
    project = Project(tmp_path / "project")
    shutil.copytree(finished_project.root / "data/demo", project.root / "videos")
    project.environment |= {"PYTHONPATH": str(REPOSITORY), "NCD_STORE": str(tmp_path / "store")}
    shutil.copytree(finished_project.root / ".ncd/store", tmp_path / "store")
    project.environment |= {f"GIT_CONFIG_{key}": value for key, value in IDENTITY.items()}
    project.run("ncd", "init", ".", "--videos", "videos")
    params = {section: {} for section in load_yaml(project.root / "params.yaml") if section != "loss"}
    for name, value in (TINY | {"data.root": "videos"}).items():
        params[name.partition(".")[0]][name.partition(".")[2]] = value
    (project.root / "params.yaml").write_text(yaml_text(params))
    (project.root / "lab").mkdir()
    shutil.copy(REPOSITORY / "examples/own_method.py", project.root / "lab/own.py")
    (project.root / "own.yaml").write_text(OWN_STUDY)

    # A clip is dropped once the first experiment has scanned them, so the second would measure another dataset.
    command = ["ncd", "study", "own.yaml"]
    with subprocess.Popen(command, cwd=project.root, env=project.environment, stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout.readline().startswith("[1/2]")
        wait_for(run, project.root, "*single-seed-0*", b"Running stage 'discover")
        table = project.root / "videos/clips.csv"
        table.write_text("".join(table.read_text().splitlines(keepends=True)[:-1]))
        output = run.stdout.read()
    assert "failed: the videos changed while the study ran" in output and "| 2 (1 failed) |" in output
    (shown,) = experiments(project)
    assert shown["params"]["params.yaml"]["data"]["agglomerative"] == {"linkage": "single"}
    accuracy = shown["metrics"]["metrics/discovery.json"]["data"]["lab.own.Agglomerative"]["acc"]
    assert accuracies(project, "own") == {"Single": pytest.approx(accuracy, abs=1e-4)}
    assert not (project.root / "data/scan").exists() and not (project.root / "dvc.lock").exists()
