"""Bringing a project's files up to the installed version, keeping what is the user's."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ncd.core.files import write_atomically
from ncd.errors import NcdError
from ncd.workflow import paths
from ncd.workflow.project.pipeline import CODE_STAGE, COMMAND_START, project_pipeline
from ncd.workflow.project.source import TEMPLATES, source_file, template_names
from ncd.workflow.yaml_text import PIPELINE_HEADING, load_editable, yaml_text


def upgrade_project(folder: Path) -> list[str]:
    """Return what changed in the params."""
    pipeline_file, params_file = folder / "dvc.yaml", folder / paths.PARAMS
    old = load_editable(pipeline_file) if pipeline_file.is_file() else {}
    if not _is_ours(old.get("stages", {}).get(CODE_STAGE, {})):
        raise NcdError(f"{folder} is not a project made by `ncd init`")
    pipeline = _with_users_entries(project_pipeline(with_demo=_is_ours(old["stages"].get("demo", {}))), old)
    params = load_editable(params_file)
    remarks = list(_add_settings(params, load_editable(source_file("params.yaml")), ""))

    if remarks:
        write_atomically(params_file, yaml_text(params).encode())
    (folder / TEMPLATES).mkdir(parents=True, exist_ok=True)
    for name in template_names():
        if not (folder / name).exists():
            shutil.copyfile(source_file(name), folder / name)
    write_atomically(pipeline_file, (PIPELINE_HEADING + yaml_text(pipeline)).encode())
    return remarks


def _is_ours(stage: Any) -> bool:
    return COMMAND_START in str(stage.get("cmd"))


def _with_users_entries(new: dict[str, Any], old: dict[str, Any]) -> dict[str, Any]:
    stages = {name: stage for name, stage in old["stages"].items() if not _is_ours(stage)}
    if clashes := sorted(stages.keys() & new["stages"].keys()):
        raise NcdError(f"dvc.yaml: your stage {clashes[0]} has the name of one of ncd's; rename it")
    plots = [plot for plot in old.get("plots", []) if not _name(plot).startswith(f"{paths.METRICS}/plots/")]
    return {**old, **new, "stages": new["stages"] | stages, "plots": new["plots"] + plots}


def _name(plot: Any) -> str:
    return str(plot if isinstance(plot, str) else next(iter(plot)))


def _add_settings(users: Any, shipped: Any, prefix: str) -> Iterator[str]:
    """Add the settings that `users` lacks, changing none of its own."""
    for position, (name, value) in enumerate(shipped.items()):
        if name not in users:
            users.insert(position, name, value)
            if name in shipped.ca.items:
                users.ca.items[name] = shipped.ca.items[name]
            yield f"Added {prefix}{name}."
        elif isinstance(value, dict) and isinstance(users[name], dict):
            yield from _add_settings(users[name], value, f"{prefix}{name}.")
