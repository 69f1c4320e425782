"""The `dvc.yaml` of a project that runs the installed package.

DVC can only watch code that lies in the project. So the project's first stage copies the installed code to
`data/code`, and each stage depends on the same folders there as it does in the repository.
"""

import shutil
from pathlib import Path
from typing import Any

from ncd.core.files import digest
from ncd.workflow import paths
from ncd.workflow.project.source import source_file
from ncd.workflow.yaml_text import load_sections

Pipeline = dict[str, Any]

CODE_STAGE = "code"
# With -P, a file of the user's cannot hide a module of the same name.
COMMAND_START = "python -P -m ncd."
COMMAND = f"{COMMAND_START}workflow.project"
CODE_FOLDERS = ("ncd", "stages")


def repository_file(name: str) -> dict[str, Any]:
    return load_sections(source_file(name))


def project_pipeline(with_demo: bool) -> Pipeline:
    repository = repository_file("dvc.yaml")
    code = {
        "cmd": f"{COMMAND} {CODE_STAGE} {pipeline_version()}",
        "always_changed": True,
        "outs": [paths.CODE.as_posix()],
    }
    left_out = () if with_demo else ("demo", paths.DEMO.as_posix())
    stages = {
        name: stage
        | {
            "cmd": _installed_command(stage["cmd"]),
            "deps": [_installed_dep(dep) for dep in stage["deps"] if dep not in left_out],
        }
        for name, stage in repository["stages"].items()
        if name not in left_out
    }
    return repository | {"stages": {CODE_STAGE: code, **stages}}


def pipeline_version() -> str:
    """Changes when a project's `dvc.yaml` must."""
    return digest(repository_file("dvc.yaml"))[:12]


def copy_code(target: Path = paths.CODE) -> None:
    shutil.rmtree(target, ignore_errors=True)
    for folder in CODE_FOLDERS:
        unwatched = shutil.ignore_patterns("__pycache__", ".*", "shipped")
        shutil.copytree(source_file(f"{folder}/"), target / folder, ignore=unwatched, copy_function=shutil.copyfile)


def outs(pipeline: Pipeline) -> list[str]:
    """What DVC deletes before it runs the stages. A path with a variable stands for its folder."""
    entries = [
        out for stage in pipeline["stages"].values() for kind in ("outs", "metrics") for out in stage.get(kind, [])
    ]
    return [(out if isinstance(out, str) else next(iter(out))).partition("/${")[0] for out in entries]


def _installed_command(command: Any) -> Any:
    if isinstance(command, list):
        return [_installed_command(step) for step in command]
    return command.replace("python -m stages.", f"{COMMAND} ")


def _installed_dep(dep: str) -> str:
    return f"{paths.CODE.as_posix()}/{dep}" if dep.partition("/")[0] in CODE_FOLDERS else dep
