import json
import shutil
import subprocess
import sys
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ncd.core.files import write_document
from ncd.errors import NcdError
from ncd.workflow.project.pipeline import COMMAND, copy_code, pipeline_version
from ncd.workflow.pull_request.report import code, markdown, report
from ncd.workflow.yaml_text import load_yaml, yaml_text
from tests.project import REPOSITORY, Project
from tests.running import error_line


def as_in_the_workflow():
    """A script that runs `ncd` with only what the workflow installs."""
    steps = load_yaml(REPOSITORY / ".github/workflows/pull-request.yml")["jobs"]["review"]["steps"]
    (install,) = [step["run"] for step in steps if step.get("run", "").startswith("pip install")]
    pending, installed = [Requirement(name) for name in install.partition("constraints.txt")[2].split()], {"ncd"}
    while pending:
        package = pending.pop()
        if (name := canonicalize_name(package.name)) not in installed:
            installed.add(name)
            needs = map(Requirement, requires(name) or [])
            extras = [{"extra": extra} for extra in ["", *package.extras]]
            pending += [need for need in needs if not need.marker or any(map(need.marker.evaluate, extras))]
    owners = {module: set(map(canonicalize_name, names)) for module, names in packages_distributions().items()}
    absent = [
        module for module, names in owners.items() if not names & installed and module not in sys.stdlib_module_names
    ]
    assert {"torch", "numpy"} <= set(absent)
    return f"import sys; sys.modules.update(dict.fromkeys({absent})); from ncd.cli.main import main; main()"


@pytest.fixture
def clone(finished_project, tmp_path, monkeypatch):
    """A shallow clone of the branch `topic`, with no data and no `main`."""
    origin = Project(tmp_path / "origin")
    finished_project.run("git", "clone", "--quiet", ".", str(origin.root))
    origin.run("git", "switch", "--quiet", "--create", "topic")
    origin.run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m", "A")
    origin.run("git", "clone", "--quiet", "--depth=1", origin.root.as_uri(), str(tmp_path / "clone"))
    monkeypatch.chdir(tmp_path / "clone")
    return Project(tmp_path / "clone")


def reasons():
    return {(stale.stage, stale.subject) for stale in report("main", "origin")[0]}


def test_the_command_reports_without_torch_and_fails_only_on_a_stale_lock(clone):
    metrics = clone.json("metrics/discovery.json")
    metrics["kmeans"]["acc"] = 0.123
    (clone.root / "metrics/discovery.json").write_text(json.dumps(metrics))
    output = clone.run(sys.executable, "-c", as_in_the_workflow(), "pr").stdout
    assert "matches the code" in output and "`kmeans.acc`" in output and "`0.123`" in output
    clone.set({"shard.max_megabytes": 7})
    finished = clone.run(sys.executable, "-c", as_in_the_workflow(), "pr", check=False)
    assert "| `shard.max_megabytes` | `256` | `7` |" in finished.stdout
    assert "for shard: params.yaml: shard.max_megabytes changed" in error_line(finished)


def test_changed_code_is_named_with_its_stage_even_inside_a_folder(clone):
    for file in ("ncd/review/page.py", "stages/audit.py"):
        with (clone.root / file).open("a") as source:
            source.write("CHANGED = True\n")
    assert reasons() == {("report", "ncd/review/page.py"), ("audit", "stages/audit.py")}


def test_matrix_stages_that_are_added_or_dropped_are_named(clone):
    clone.set({"discovery.methods": ["nev_ncd", "uno"]})
    assert {("discover@uno", "dvc.lock"), ("evaluate", "params.yaml: discovery.methods")} <= reasons()


def test_a_base_that_does_not_exist_is_named(clone):
    with pytest.raises(NcdError, match="base branch trunk cannot be fetched"):
        report("trunk", "origin")


def test_users_text_stays_text():
    assert code("@all | <img>\n# `x` \\| y") == "`` @all \\| <img> # `x` \\ \\| y ``"
    huge = {"params.yaml": {f"key{number}": {"old": "a" * 999, "new": "b" * 999} for number in range(999)}}
    assert len(markdown("main", [], huge, huge)) < 65_536


@pytest.fixture
def locked(tmp_path, monkeypatch):
    """Makes a project of these stages, whose lock records the files that are there. No command runs."""
    monkeypatch.chdir(tmp_path)
    project = Project(tmp_path)

    def lock(stages):
        project.run("git", "init", "--quiet", "--initial-branch=main")
        project.run("dvc", "init")
        Path("dvc.yaml").write_text(yaml_text({"stages": stages}))
        project.run("dvc", "commit", "--force")
        project.run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "A")
        assert reasons() == set()
        return project

    return lock


def test_a_rebuilt_out_makes_its_readers_stale_without_the_data(locked):
    Path("made").mkdir()
    for name in "ab":
        Path("made", name).write_text(name)
    readers = {"whole": "made", "a": "made/a", "b": "made/b"}
    project = locked(
        {"make": {"cmd": "make", "outs": ["made"]}}
        | {name: {"cmd": "x", "deps": [dep]} for name, dep in readers.items()}
    )
    Path("made/b").write_text("changed")
    project.run("dvc", "commit", "--force", "make", "a")
    shutil.rmtree("made")
    assert reasons() == {(name, "made") for name in readers}


def test_another_command_dependency_or_out_is_named(locked):
    Path("code.py").write_text("")
    locked({name: {"cmd": "x"} for name in "abc"})
    stages = {"a": {"cmd": "y"}, "b": {"cmd": "x", "deps": ["code.py"]}, "c": {"cmd": "x", "outs": ["out"]}}
    Path("dvc.yaml").write_text(yaml_text({"stages": stages}))
    assert reasons() == {("a", "dvc.yaml"), ("b", "code.py"), ("c", "dvc.yaml")}


def test_an_upgraded_ncd_is_stale_in_a_project_that_runs_the_installed_one(locked, monkeypatch, tmp_path):
    copy_code()
    stages = {"code": {"cmd": f"{COMMAND} code {pipeline_version()}", "outs": ["data/code"]}}
    locked(stages | {name: {"cmd": "x", "deps": [f"data/code/ncd/{name}"]} for name in ("flow", "video")})
    Path("data/code").rename("upgraded")
    assert reasons() == set()
    Path("upgraded/ncd/flow/new.py").write_text("")
    Path("upgraded/dvc.yaml").write_text("stages: {}")
    monkeypatch.setattr("ncd.workflow.project.pipeline.source_file", (tmp_path / "upgraded").joinpath)
    assert reasons() == {("flow", "ncd/flow"), ("code", "dvc.yaml")}


def test_a_change_to_a_users_own_method_is_named(locked):
    Path("lab.py").write_text("VALUE = 1")
    script = "from ncd.core.fingerprint import fingerprint; print(fingerprint(['lab']))"
    project, record = Project(Path.cwd()), "data/scan/methods/lab.Own.json"
    project.environment["PYTHONPATH"] = str(REPOSITORY)
    write_document(Path(record), fingerprint=project.run(sys.executable, "-c", script).stdout.strip())
    locked({"scan": {"cmd": "x", "outs": ["data/scan"]}, "discover": {"cmd": "x", "deps": [record]}})
    project.run("ncd", "pr")
    Path("lab.py").write_text("VALUE = 2")
    assert "for discover: lab.Own changed" in error_line(project.run("ncd", "pr", check=False))


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_the_workflows_pass_actionlint():
    workflows = sorted(REPOSITORY.glob(".github/workflows/*.yml"))
    assert workflows
    subprocess.run(["actionlint", *workflows], check=True)
