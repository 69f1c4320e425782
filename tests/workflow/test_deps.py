"""A module missing from a stage's `deps` would leave its results stale without a word."""

import json
import re
import subprocess
import sys

import pytest
from ncd.workflow.deps import code_deps, is_derived
from ruamel.yaml import YAML

from ncd.core.fingerprint import behaviour
from tests.project import REPOSITORY

STAGES = YAML(typ="safe").load(REPOSITORY / "dvc.yaml")["stages"]
NEED_TORCH = {"embed", "discover", "open_set", "open_world"}
LIST_MODULES = """
import importlib, json, sys
for name in sys.argv[1:]:
    importlib.import_module(name)
print(json.dumps({name: getattr(module, "__file__", None) for name, module in list(sys.modules.items())
                  if name == "torch" or name.split(".")[0] in ("ncd", "stages")}))
"""


@pytest.mark.parametrize("stage", STAGES)
def test_the_deps_are_exactly_what_the_source_imports(stage):
    deps = STAGES[stage]["deps"]
    assert [dep for dep in deps if is_derived(dep)] == code_deps(deps), "run `make deps`"


@pytest.mark.parametrize("stage", STAGES)
def test_the_deps_cover_what_python_really_loads_and_only_training_loads_torch(stage):
    method = "nev_ncd" if stage == "discover" else "podn"
    deps = [
        re.sub(r"\$\{item.method\}", method, dep).replace("${model.backbone}", "p3d") for dep in STAGES[stage]["deps"]
    ]
    roots = [
        dep for dep, written in zip(deps, STAGES[stage]["deps"], strict=True) if dep != written and dep.endswith(".py")
    ]
    modules = [f"stages.{stage}", *(root.removesuffix(".py").replace("/", ".") for root in roots)]
    output = subprocess.run(
        [sys.executable, "-c", LIST_MODULES, *modules], cwd=REPOSITORY, capture_output=True, check=True
    )
    loaded = json.loads(output.stdout)
    assert (loaded.pop("torch", None) is not None) == (stage in NEED_TORCH)
    files = [REPOSITORY / file for file in loaded.values()]
    assert [f for f in files if behaviour(f) and not any(f.is_relative_to(REPOSITORY / dep) for dep in deps)] == []


def test_only_the_oracles_stages_and_scoring_can_read_hidden_labels():
    def readers(path):
        return {name for name, stage in STAGES.items() if any(path.startswith(dep) for dep in stage["deps"])}

    assert readers("data/split/training_truth.json") - {"evaluate", "report", "audit"} == {"open_set", "open_world"}
    assert readers("data/split/held_out_truth.json") <= {"evaluate", "report", "audit"}
    assert readers("data/scan/annotations.json") <= {"split", "report", "audit"}
