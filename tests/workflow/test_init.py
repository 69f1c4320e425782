import os
import re
import subprocess
from pathlib import Path

import pytest
from dvc.repo import Repo
from dvc.utils.hydra import apply_overrides
from ruamel.yaml import YAML

from ncd.errors import NcdError
from ncd.workflow import paths
from ncd.workflow.check import check_dataset
from ncd.workflow.params import ParamsFile
from ncd.workflow.project.__main__ import run_code_stage
from ncd.workflow.project.create import create_project
from ncd.workflow.project.pipeline import pipeline_version
from ncd.workflow.project.upgrade import upgrade_project
from tests.project import REPOSITORY


@pytest.fixture(autouse=True)
def git_config(tmp_path, monkeypatch):
    path = tmp_path / "gitconfig"
    path.write_text("[user]\nname = Test\nemail = test@example.com\n")
    for name in [name for name in os.environ if name.startswith("GIT_") or name in ("EMAIL", "DVC_ROOT")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(path))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return path


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "project"


def git(folder, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=folder, text=True).splitlines()


def write(*files):
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("mine")


def videos_in(folder):
    write(folder / "walk/a.mp4", folder / "unlabeled/b.mp4")
    return folder


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def stage_names(folder):
    with Repo(str(folder)) as repository:
        return {stage.name for stage in repository.index.graph}


def test_the_demo_project_is_the_repositorys_pipeline(folder):
    assert create_project(folder, None) == []
    assert (folder / "params.yaml").read_text() == (REPOSITORY / "params.yaml").read_text()
    assert git(folder, "status", "--porcelain") == []
    assert len(git(folder, "log", "--oneline")) == 1
    assert {"code", "demo", "discover@nev_ncd", "open_set@podn", "evaluate"} <= stage_names(folder)
    assert "analytics = false" in (folder / ".dvc/config").read_text()
    assert str(REPOSITORY) not in (folder / "dvc.yaml").read_text()


def test_own_footage_runs_only_the_loop(folder, tmp_path):
    remarks = create_project(folder, videos_in(tmp_path / "videos"))
    assert remarks[0].startswith("Each class is a folder.")
    names = stage_names(folder)
    assert "open_world" in names
    assert not [name for name in names if name == "demo" or "@" in name]


@pytest.mark.parametrize(
    "name",
    [
        "a: #&()[]{}!;% 'é' \"动\" \\",
        "${HOME} ${",
        os.fsdecode(b"caf\xe9"),
        "project/no",
        "project/1e3",
        "project/~",
        "project/data/[raw] ",
    ],
)
def test_any_folder_name_survives_an_experiment(folder, tmp_path, monkeypatch, name):
    videos = videos_in(tmp_path / name)
    before = contents(videos)
    create_project(folder, videos)
    assert git(folder, "status", "--porcelain") == []
    monkeypatch.chdir(folder)
    apply_overrides("params.yaml", ["train.seed=1"])
    params = ParamsFile()
    assert len(check_dataset(params)) == 2
    assert paths.user_path(params.sections["data"]["root"]) == videos
    assert contents(videos) == before


@pytest.mark.parametrize(
    ("existing", "videos", "message"),
    [
        ("project/params.yaml", None, "params.yaml exists"),
        ("project/data/flow/mine.mp4", None, "flow exists"),
        ("project/metrics", None, "metrics is a file"),
        ("project/walk/a.mp4", "project", "would write among the videos"),
        ("project/data/walk/a.mp4", "project/data", "would write among the videos"),
        ("videos/notes.txt", "videos", "--videos: .* holds no videos"),
        ("videos/a.mp4", "vidoes", "--videos: .* does not exist"),
    ],
)
def test_a_refusal_changes_nothing(folder, tmp_path, existing, videos, message):
    write(tmp_path / existing)
    before = contents(tmp_path)
    with pytest.raises(NcdError, match=message):
        create_project(folder, videos and tmp_path / videos)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("inside", [".", "vision/actions"])
def test_an_existing_repository_keeps_its_history_and_ignores(folder, inside):
    write(folder / inside / ".gitignore")
    git(folder, "init", "--quiet")
    (remark,) = create_project(folder / inside, None)
    assert "staged" in remark
    assert git(folder, "log", "--all") == []
    assert list(folder.rglob(".git")) == [folder / ".git"]
    assert (folder / inside / ".gitignore").read_text().startswith("mine\n/.ncd/\n")
    assert "dvc.yaml" in git(folder / inside, "ls-files")
    assert "decode" in stage_names(folder / inside)


def test_an_ignored_folder_gets_its_own_repository(folder):
    write(folder / ".gitignore")
    git(folder, "init", "--quiet")
    create_project(folder / "mine", None)
    assert len(git(folder / "mine", "log", "--oneline")) == 1


def test_without_an_identity_the_project_works_uncommitted(folder, git_config):
    git_config.write_text("")
    (remark,) = create_project(folder, None)
    assert "needs a first commit" in remark
    assert "decode" in stage_names(folder)


def test_an_upgrade_keeps_the_users_values_comments_and_stages(folder, tmp_path):
    create_project(folder, videos_in(tmp_path / "videos"))
    fresh = contents(folder)
    assert upgrade_project(folder) == []
    assert contents(folder) == fresh

    params, pipeline = folder / "params.yaml", folder / "dvc.yaml"
    expected = params.read_text().replace("  min_takes: 3", "  min_takes: 7  # my reason") + "my_method: {k: 2}\n"
    older = re.sub(r"  window_seconds:.*\n", "", expected).replace("shard:\n  max_megabytes: 256\n", "")
    params.write_text(older)
    stages = "stages:\n  mine: {cmd: echo}\n  retired: {cmd: python -P -m ncd.project.stage retired}\n"
    pipeline.write_text(pipeline.read_text().replace("stages:\n", stages).replace("data/split", "data/older"))

    assert upgrade_project(folder) == [
        "Added data.window_seconds.",
        "Added shard.",
    ]
    yaml = YAML(typ="safe")
    assert yaml.load(params) == yaml.load(expected)
    assert "# my reason" in params.read_text()
    assert yaml.load(pipeline)["stages"] == yaml.load(fresh[pipeline])["stages"] | {"mine": {"cmd": "echo"}}


def test_an_upgrade_leaves_other_pipelines_alone(tmp_path):
    (tmp_path / "dvc.yaml").write_text("stages:\n  code: {cmd: make}\n")
    with pytest.raises(NcdError, match="not a project made by"):
        upgrade_project(tmp_path)


def test_other_stages_ask_for_an_upgrade(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_code_stage(pipeline_version())
    assert Path("data/code/ncd/errors.py").read_bytes() == (REPOSITORY / "ncd/errors.py").read_bytes()
    with pytest.raises(SystemExit, match="--upgrade"):
        run_code_stage("older")
