"""A project's `dvc.yaml`: the repository's, with fingerprints of the installed code in place of the code."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from ncd.pipeline import paths
from ncd.project.source import source_file

Pipeline = dict[str, Any]

FINGERPRINTS = Path("data/code")
CODE_STAGE = "code"
# With -P, a file of the user's cannot hide a module of the same name.
COMMAND_START = "python -P -m ncd.project."


def repository_file(name: str) -> dict[str, Any]:
    return dict(YAML(typ="safe").load(source_file(name)))


def project_pipeline(with_demo: bool) -> Pipeline:
    repository = repository_file("dvc.yaml")
    stages = _installed_stages(repository)
    code = {
        "cmd": f"{COMMAND_START}fingerprints {pipeline_version(repository)}",
        "always_changed": True,
        "outs": [FINGERPRINTS.as_posix()],
    }
    if not with_demo:
        del stages["demo"]
        for stage in stages.values():
            stage["deps"] = [dep for dep in stage["deps"] if dep != paths.DEMO.as_posix()]
    return repository | {"stages": {CODE_STAGE: code, **stages}}


def pipeline_version(repository: Pipeline) -> str:
    """Changes when a project's own files must: with the stages or the names of the params, not with the code."""
    shape = [repository | {"stages": _installed_stages(repository)}, sorted(_names(repository_file("params.yaml")))]
    return hashlib.sha256(json.dumps(shape, sort_keys=True).encode()).hexdigest()[:12]


def code_by_fingerprint(name: str, stage: Mapping[str, Any]) -> dict[str, list[str]]:
    """A stage's code deps. One that a param chooses has a fingerprint to itself, with the variable in its name."""
    code = [dep for dep in stage["deps"] if _is_code(dep)]
    chosen = {f"{FINGERPRINTS.as_posix()}/{dep.removeprefix('ncd/')}.txt": [dep] for dep in code if "${" in dep}
    return {f"{FINGERPRINTS.as_posix()}/{name}.txt": [dep for dep in code if "${" not in dep], **chosen}


def outs(pipeline: Pipeline) -> list[str]:
    """What DVC deletes before it runs the stages. A path with a variable stands for its folder."""
    entries = [
        out for stage in pipeline["stages"].values() for kind in ("outs", "metrics") for out in stage.get(kind, [])
    ]
    return [(out if isinstance(out, str) else next(iter(out))).partition("/${")[0] for out in entries]


def _installed_stages(repository: Pipeline) -> dict[str, Any]:
    return {
        name: stage
        | {
            "cmd": _installed_command(stage["cmd"]),
            "deps": [*(dep for dep in stage["deps"] if not _is_code(dep)), *code_by_fingerprint(name, stage)],
        }
        for name, stage in repository["stages"].items()
    }


def _installed_command(command: Any) -> Any:
    if isinstance(command, list):
        return [_installed_command(step) for step in command]
    return command.replace("python -m stages.", f"{COMMAND_START}stage ")


def _is_code(dep: str) -> bool:
    return dep.startswith(("ncd/", "stages/"))


def _names(params: Mapping[str, Any]) -> Iterator[str]:
    for name, value in params.items():
        yield from (f"{name}.{inner}" for inner in _names(value)) if isinstance(value, dict) else [name]
