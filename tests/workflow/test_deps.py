"""A package missing from a stage's `deps` would leave its results stale without a word."""

import subprocess
import sys

import grimp
import pytest
from ruamel.yaml import YAML

from tests.project import REPOSITORY

STAGES = YAML(typ="safe").load(REPOSITORY / "dvc.yaml")["stages"]
NEED_TORCH = {"embed", "discover", "open_set", "open_world"}
# These read, check and name things for a stage. They can stop it, but cannot change what it writes.
HARNESS = (
    *("ncd.errors", "ncd.workflow.stage", "ncd.workflow.params", "ncd.workflow.paths"),
    *("ncd.workflow.check", "ncd.workflow.outs"),
)


@pytest.fixture(scope="module")
def graph():
    graph = grimp.build_graph("ncd", "stages", exclude_type_checking_imports=True, cache_dir=None)
    for module in HARNESS:
        graph.remove_module(module)
    return graph


@pytest.mark.parametrize("stage", [name for name, stage in STAGES.items() if not stage.get("always_changed")])
def test_the_deps_cover_what_the_script_imports(graph, stage):
    deps = tuple(f"{dep.removesuffix('.py').replace('/', '.')}." for dep in STAGES[stage]["deps"])
    imported = {f"stages.{stage}", *graph.find_upstream_modules(f"stages.{stage}")} - {"ncd"}
    assert len(imported) > 2
    assert sorted(module for module in imported if not f"{module}.".startswith(deps)) == []


def test_only_training_loads_torch_and_the_package_alone_loads_nothing_heavy():
    light = "; ".join(f"import stages.{stage}" for stage in STAGES if stage not in NEED_TORCH)
    for code, unwanted in ((light, {"torch"}), ("import ncd", {"torch", "numpy", "pydantic", "numba"})):
        command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
        assert not unwanted & set(subprocess.check_output(command, cwd=REPOSITORY, text=True).split())


def test_only_the_oracles_stages_and_scoring_can_read_hidden_labels():
    def readers(path):
        return {name for name, stage in STAGES.items() if any(path.startswith(dep) for dep in stage["deps"])}

    assert readers("data/split/training_truth.json") - {"evaluate", "report", "audit"} == {"open_set", "open_world"}
    assert readers("data/split/held_out_truth.json") <= {"evaluate", "report", "audit"}
    assert readers("data/scan/annotations.json") <= {"split", "report", "audit"}
