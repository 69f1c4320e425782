"""The scratch clone, with real git and DVC on a pipeline that takes no time."""

import json
from pathlib import Path

import pytest

from ncd.errors import NcdError
from ncd.workflow.studies.clone import scratch_clone
from tests.project import Project

PIPELINE = """
stages:
  evaluate:
    cmd: python evaluate.py
    deps: [evaluate.py]
    params: [number]
    metrics: [result.json: {cache: false}]
"""
SCRIPT = "import json, helper; json.dump({'value': helper.VALUE}, open('result.json', 'w'))"
FILES = {"dvc.yaml": PIPELINE, "params.yaml": "number: 1", "evaluate.py": "", "old.py": "", ".gitignore": ".ncd\n"}


def repository(top, subfolder=""):
    project = Project(top / subfolder)
    project.root.mkdir(parents=True)
    for name, text in FILES.items():
        (project.root / name).write_text(text)
    project.run("git", "init", "--quiet", str(top))
    project.run("dvc", "init", *["--subdir"] * bool(subfolder))
    project.run("git", "config", "user.name", "Test")
    project.run("git", "config", "user.email", "test@example.com")
    project.commit()
    project.commit()
    return project


@pytest.fixture(params=["subfolder", "worktree", "shallow"])
def checkout(request, tmp_path, monkeypatch):
    project = repository(tmp_path / "top", "a project" if request.param == "subfolder" else "")
    if request.param == "worktree":
        project.run("git", "worktree", "add", "--detach", str(tmp_path / "other"))
    if request.param == "shallow":
        project.run("git", "clone", "--depth=1", project.root.as_uri(), str(tmp_path / "other"))
    project = project if request.param == "subfolder" else Project(tmp_path / "other")
    monkeypatch.chdir(project.root)
    return project


def test_uncommitted_code_runs_and_the_experiment_reaches_the_user_once(checkout):
    Path("evaluate.py").write_text(SCRIPT)
    Path("helper.py").write_text("VALUE = 7")
    Path("video.mp4").write_text("not code")
    Path("old.py").unlink()
    index = Path(checkout.run("git", "rev-parse", "--git-path", "index").stdout.strip())
    before, names = index.read_bytes(), []
    # A rerun is tried in one kind of checkout only, to save time.
    for _ in range(2 if checkout.root.name == "a project" else 1):
        Path("helper.py").write_text("VALUE = 7")
        with scratch_clone(Path(".ncd/study"), []) as clone:
            Path("helper.py").write_text("VALUE = 'edited after the start'")
            clone.run("trial", "number: 2", with_open_world=False, log=Path(".ncd/log"))
            names.append(clone.hand_over("trial"))
            assert not (clone.project / "video.mp4").exists() and not (clone.project / "old.py").exists()
        assert not clone.project.exists()
    assert index.read_bytes() == before and not Path("result.json").exists()
    (experiment,) = json.loads(checkout.run("dvc", "exp", "show", "--json").stdout)[1]["experiments"]
    shown = experiment["revs"][0]
    assert set(names) == {shown["name"]}
    assert shown["data"]["metrics"]["result.json"]["data"] == {"value": 7}
    assert shown["data"]["params"]["params.yaml"]["data"] == {"number": 2}


def test_a_folder_without_a_commit_is_refused(tmp_path, monkeypatch):
    Project(tmp_path).run("git", "init", "--quiet")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(NcdError, match="at least one commit"), scratch_clone(Path("study"), []):
        pass
