"""`ncd study` with real DVC."""

import csv
import json
import os
import signal
import subprocess
import time

from ncd.workflow.studies.snapshot import Snapshot
from tests.project import Project, stages_run

STUDY = """
seeds: 1
rows:
  - {name: Plain, method: kmeans}
  - {method: open_world}
  - {name: Diverging, method: nev_ncd, settings: {train.learning_rate: 1.0e+30}}
  - {name: Other classes, method: kmeans, settings: {split.seed: 1}}
"""


def users_view(project):
    commands = [("status", "--porcelain", "--", ":!studies"), ("diff",), ("diff", "--cached"), ("stash", "list")]
    files = [*(project.root / "data/split").iterdir(), project.root / ".git/HEAD"]
    return [project.run("git", *command).stdout for command in commands], {file: file.read_bytes() for file in files}


def kill_during_second_experiment(project):
    study = subprocess.Popen(["ncd", "study", "mine.yaml"], cwd=project.root, env=project.environment, process_group=0)
    logs = project.root / ".ncd/studies/logs"
    while not any(b"Running stage" in log.read_bytes() for log in logs.glob("*diverging*")):
        assert study.poll() is None
        time.sleep(0.05)
    os.killpg(study.pid, signal.SIGKILL)
    study.wait()


def test_a_study_survives_a_kill_and_names_the_experiment_that_failed(project):
    (project.root / "mine.yaml").write_text(STUDY)
    project.set({"loss.temperature": 0.2})
    before = users_view(project)
    kill_during_second_experiment(project)
    assert users_view(project) == before

    finished = project.run("ncd", "study", "mine.yaml", check=False)
    lines = finished.stdout.splitlines()
    assert finished.returncode == 1
    assert lines[-1].startswith("error: 1 of 3 experiments failed: mine-diverging-seed-0-")
    assert "failed: the loss turned NaN" in finished.stdout
    assert [line.endswith("reused") for line in lines if line.startswith("[")] == [True, False, False]
    assert users_view(project) == before
    (log,) = (project.root / ".ncd/studies/logs").glob("*other-classes*")
    assert stages_run(log.read_text()) == {"scan", "split", "discover@kmeans", "evaluate"}

    with (project.root / "studies/mine/table.csv").open() as file:
        accuracies = {r["row"]: float(r["mean"]) for r in csv.DictReader(file) if r["metric"] in ("acc", "top1")}
    assert accuracies["open_world"] == project.json("metrics/open_world.json")["top1"]
    assert accuracies["Plain"] == project.json("metrics/discovery.json")["kmeans"]["acc"]
    shown = {}
    for experiment in json.loads(project.run("dvc", "exp", "show", "--json").stdout)[1]["experiments"]:
        data = experiment["revs"][0]["data"]
        params, metrics = data["params"]["params.yaml"]["data"], data["metrics"]["metrics/discovery.json"]["data"]
        assert params["loss"]["temperature"] == 0.2
        has_open_world = bool(data["metrics"]["metrics/open_world.json"].get("data"))
        shown[params["split"]["seed"]] = metrics["kmeans"]["acc"], has_open_world
    assert shown == {0: (accuracies["Plain"], True), 1: (accuracies["Other classes"], False)}


def test_the_snapshot_follows_uncommitted_code_but_not_plots_or_videos(tmp_path, monkeypatch):
    project = Project.create(tmp_path / "project")
    monkeypatch.chdir(project.root)
    digests = [Snapshot().code_digest]
    for name in ("video.mp4", "metrics/templates/map.json", "stages/evaluate.py", "ncd/discovery/new.py"):
        (project.root / name).write_text("changed")
        digests.append(Snapshot().code_digest)
    assert [digests.index(digest) for digest in digests] == [0, 0, 0, 3, 4]

    Snapshot().check_out(tmp_path / "copy", tmp_path / "index")
    (tmp_path / "copy/stages/evaluate.py").write_text("left by an earlier run")
    (project.root / "ncd/discovery/new.py").unlink()
    Snapshot().check_out(tmp_path / "copy", tmp_path / "index")
    assert (tmp_path / "copy/stages/evaluate.py").read_text() == "changed"
    assert not (tmp_path / "copy/ncd/discovery/new.py").exists() and not (tmp_path / "copy/video.mp4").exists()
