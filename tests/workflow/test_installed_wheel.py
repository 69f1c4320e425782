"""From a wheel and a folder of footage to a model that knows the new actions, as a new user goes."""

import json
import os
import re
import runpy
import shutil
import site
import sys
import venv
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from examples.own_method import Agglomerative
from ncd.core.tables import write_csv
from ncd.datasets.demo.film import film
from ncd.datasets.demo.render import write_video
from ncd.datasets.demo.take import build_take
from ncd.workflow import paths
from ncd.workflow.params import ParamsFile
from tests.findings import found_in
from tests.project import PROJECT_FILES, REPOSITORY, TINY, Project, stages_run

KNOWN, NEW = ("walking", "waving"), ("push-up", "pick-and-drop")
ALWAYS = {"code", "scan"}


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    """The wheel, built from a source distribution, in an environment that borrows only this one's dependencies."""
    builder = Project(tmp_path_factory.mktemp("source"))
    for name in [*PROJECT_FILES, "pyproject.toml", "setup.py", "README.md"]:
        (builder.root / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (REPOSITORY / name).is_dir() else shutil.copy)(REPOSITORY / name, builder.root / name)
    builder.run(sys.executable, "-m", "build", "--no-isolation")
    (wheel,) = builder.root.glob("dist/*.whl")
    prefix = tmp_path_factory.mktemp("environment")
    venv.create(prefix, symlinks=True)
    install = ["install", "--no-deps", "--no-index", "--disable-pip-version-check", wheel]
    builder.run(sys.executable, "-m", "pip", "--python", prefix / "bin/python", *install)
    (packages,) = prefix.glob("lib/python*/site-packages")
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    return SimpleNamespace(wheel=wheel, programs=prefix / "bin", package=packages / "ncd")


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    root = tmp_path_factory.mktemp("footage") / "my videos: #1"
    for subject in (1, 2, 3):
        for action in (*KNOWN, *NEW):
            folder = action if action in KNOWN and subject < 3 else "unlabeled"
            for view, frames in film(build_take(0, subject, action), TINY["demo.width"], TINY["demo.height"]):
                write_video(frames, root / folder / f"{action}_{subject}_{view}.mp4")
    write_video(np.resize(frames, (240, *frames.shape[1:])), root / "unlabeled/long.mp4")
    return root


@pytest.fixture(scope="module")
def first_run(installation, videos, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("project"))
    project.environment["PATH"] = f"{installation.programs}{os.pathsep}{project.environment['PATH']}"
    project.environment.pop("PYTHONPATH", None)
    project.run("ncd", "init", ".", "--videos", videos)
    project.set({name: value for name, value in TINY.items() if not name.endswith(".methods")})
    project.stages = stages_run(project.run("dvc", "repro").stdout)
    return project


@pytest.fixture
def project(first_run, tmp_path):
    copy = first_run.copy(tmp_path / "project")
    copy.environment = first_run.environment
    return copy


def test_the_wheel_holds_one_package_and_the_project_uses_it(installation, first_run):
    with zipfile.ZipFile(installation.wheel) as wheel:
        names = set(wheel.namelist())
    assert {name.partition("/")[0] for name in names if ".dist-info/" not in name} == {"ncd"}
    assert not [name for name in names if "__pycache__" in name]
    assert {"ncd/review/assets/views.css", "ncd/review/assets/vocabulary.txt", "ncd/__init__.pyi"} <= names
    imported = first_run.run("python", "-c", "import ncd; print(ncd.__path__[0])").stdout
    assert Path(imported.strip()) == installation.package
    for name in ("dvc.yaml", "dvc.lock"):
        assert str(installation.programs.parent) not in (first_run.root / name).read_text()
    assert {"decode", "open_world", "report"} <= first_run.stages
    assert not [stage for stage in first_run.stages if stage == "demo" or "@" in stage]


def test_a_named_group_is_learnt_and_predicted(project, videos):
    media = {clip["key"]: clip for clip in project.json(paths.MEDIA)["clips"]}
    assert sum(clip["path"] == "unlabeled/long.mp4" for clip in media.values()) == 5
    assert project.json("metrics/data.json")["labelled_clips"] == 12
    assert "top1" not in project.json("metrics/open_world.json")
    groups = found_in(project.root / paths.OPEN_WORLD).clusters
    report = (project.root / paths.REPORT).read_text()
    assert groups
    for number, group in enumerate(groups):
        assert f"(cluster {number + 1})" in report
        assert group.clips[0] in report

    labels = project.root / "labels.csv"
    rows = [[media[group.clips[0]]["path"], f"new {number}", group.clips[0]] for number, group in enumerate(groups)]
    write_csv(labels, ["path", "label", "key"], rows)
    saved = labels.read_bytes(), labels.stat().st_mtime_ns
    assert stages_run(project.run("dvc", "repro").stdout) == ALWAYS | {"open_world", "evaluate", "report"}
    assert (labels.read_bytes(), labels.stat().st_mtime_ns) == saved

    path, name, _ = next(row for row in rows if row[0] != "unlabeled/long.mp4")
    printed = project.run("sh", "-c", 'ncd predict --format json "$0" 2>/dev/null', videos / path).stdout
    assert [row["label"] for row in json.loads(printed)] == [name]


def test_an_upgrade_reruns_only_the_stages_whose_code_changed(installation, project):
    files = [installation.package / name for name in ("evaluation/metrics.py", "review/assets/main.js", "cli/main.py")]
    originals = {file: file.read_bytes() for file in files}
    try:
        for file, content in originals.items():
            file.write_bytes(content + b"\nupgraded = 1\n")
        assert stages_run(project.run("dvc", "repro").stdout) == ALWAYS | {"evaluate", "report"}
    finally:
        for file, content in originals.items():
            file.write_bytes(content)


def test_a_method_from_the_users_own_package_runs_and_reruns_alone(project):
    method, stage = project.root / "my_lab/clustering.py", "discover@my_lab.clustering.Agglomerative"
    method.parent.mkdir()
    shutil.copy(REPOSITORY / "examples/own_method.py", method)
    name = stage.partition("@")[2]
    project.set({"discovery.methods": ["kmeans", name], "discovery.clusters": 2, "split.test_share": 0.3})
    assert stage in stages_run(project.run("dvc", "repro", "evaluate").stdout)
    assert "acr" in project.json("metrics/discovery.json")[name]

    def methods_run():
        return {stage for stage in stages_run(project.run("dvc", "repro", "evaluate").stdout) if "@" in stage}

    with (project.root / "params.yaml").open("a") as params:
        params.write("agglomerative: {linkage: average}\n")
    assert methods_run() == {stage}
    assert Agglomerative.load(project.root / paths.DISCOVERY / name / "model.safetensors").linkage == "average"
    method.write_text(method.read_text().replace("-torch.cdist", "-2 * torch.cdist"))
    assert methods_run() == {stage}


def run_example(first_run, folder, name, *arguments):
    elsewhere = Project(folder)
    elsewhere.environment = first_run.environment
    return elsewhere.run("python", shutil.copy(REPOSITORY / "examples" / name, folder), *arguments).stdout


def test_the_examples_on_arrays(first_run, tmp_path):
    ari, auroc = map(float, re.findall(r"of (\d\.\d\d)", run_example(first_run, tmp_path, "digits.py")))
    assert ari > 0.6 and auroc > 0.85
    assert re.search(r"species 0: \[[ 0]*50[ 0]*\]", run_example(first_run, tmp_path, "own_method.py"))


def test_the_example_on_footage_with_the_default_backbone(first_run, videos, tmp_path):
    for video in [*videos.glob("wa*/*_wide.mp4"), *videos.glob("unlabeled/push-up_*_wide.mp4")]:
        (tmp_path / "footage" / video.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(video, tmp_path / "footage" / video.parent.name)
    printed = run_example(first_run, tmp_path, "footage.py", "footage")
    assert re.search(r"cluster 0: 3 clips, such as footage.unlabeled.push-up", printed)
    assert "label='new action 0'" in printed


def test_the_version_is_the_wheels(installation, first_run):
    assert first_run.run("ncd", "--version").stdout.split() == installation.wheel.name.split("-")[:2]


def findings_for(project, rows, monkeypatch):
    """Run the loop in this process on some of the same clips, whose features are cached."""
    write_csv(project.root / "other/clips.csv", ["path", "label"], rows)
    project.set({"data.root": "other"})
    monkeypatch.chdir(project.root)
    for folder in ("data/scan", "data/split", "data/methods/open_world", "data/report"):
        shutil.rmtree(folder)
    for stage in ("scan", "split", "open_world", "evaluate", "report"):
        runpy.run_path(str(REPOSITORY / f"stages/{stage}.py"))["main"](ParamsFile())
    assert paths.REPORT.exists()
    return found_in(paths.OPEN_WORLD)


def test_no_labelled_clip_at_all(project, videos, monkeypatch):
    findings = findings_for(project, [[path, ""] for path in videos.glob("*/*_*.mp4")], monkeypatch)
    assert findings.known == []
    assert sum(len(group.clips) for group in findings.clusters) == 36


@pytest.mark.parametrize(("count", "most_groups"), [(None, 1), (0, 0)])
def test_no_new_action(project, videos, monkeypatch, count, most_groups):
    project.set({"open_world.new_classes": count})
    files = [path for action in KNOWN for path in videos.glob(f"*/{action}_*.mp4")]
    rows = [[path, path.parent.name.removeprefix("unlabeled")] for path in files]
    findings = findings_for(project, rows, monkeypatch)
    assert len(findings.clusters) <= most_groups
    placed = [*(known.recognised for known in findings.known), *(group.clips for group in findings.clusters)]
    assert sum(map(len, placed)) == 6
