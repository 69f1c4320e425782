"""Whether `dvc.lock` is current, by code and params alone: `dvc status` needs the data, and `scan` is never clean."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dvc.dependency import ParamsDependency
from dvc.repo import Repo
from dvc.utils.serialize import load_yaml

from ncd.workflow.pull_request.git import changed_files, last_commit_of

LOCK = "dvc.lock"


@dataclass(frozen=True)
class Stale:
    stage: str
    subject: str  # a file, or a file and a param in it
    change: str


def stale_stages(repo: Repo, base: str) -> list[Stale]:
    """`base` is a commit that helps to name the file that changed within a folder."""
    locked = load_yaml(LOCK).get("stages", {}) if Path(LOCK).exists() else {}
    stages = {stage.name: stage for stage in repo.index.stages if hasattr(stage, "name")}
    outs = [Path(out.def_path) for stage in repo.index.stages for out in stage.outs]
    written = {path: md5 for name in stages for path, md5 in _hashes(locked.get(name, {}), "outs").items()}
    commits = [commit for commit in (last_commit_of(LOCK), base) if commit]
    stale = []
    for name, stage in stages.items():
        if name in locked:
            changes = [*_param_changes(stage, locked[name]), *_changes(stage, locked[name], outs, written, commits)]
        else:
            changes = [(LOCK, "has no record of this stage")]
        stale += [Stale(name, *change) for change in changes]
    # DVC keeps the record of a dropped stage for ever, so it counts only while a locked list still names it.
    listed = [item for name in stages for item in _listed_values(locked.get(name, {}))]
    dropped = [name for name in locked if name not in stages and name.partition("@")[2] in listed]
    return stale + [Stale(name, LOCK, "still counts on this stage, which was dropped") for name in dropped]


def _changes(
    stage: Any, record: dict[str, Any], outs: list[Path], written: dict[str, str], commits: list[str]
) -> Iterator[tuple[str, str]]:
    read = _hashes(record, "deps")
    deps = {dep.def_path: dep for dep in stage.deps if not isinstance(dep, ParamsDependency)}
    if stage.cmd != record["cmd"]:
        yield "dvc.yaml", "has another command"
    if {out.def_path for out in stage.outs} != set(_hashes(record, "outs")):
        yield "dvc.yaml", "lists other outs"
    for path, dep in deps.items():
        if path not in read:
            yield path, "is a new dependency"
        elif any(Path(path).is_relative_to(out) or out.is_relative_to(path) for out in outs):
            if written.get(path, read[path]) != read[path]:
                yield path, "was rebuilt after this stage ran"
        elif not dep.exists:
            yield path, "is missing"
        elif dep.get_hash().value != read[path]:
            # The lock holds one hash for a whole folder.
            files = changed_files(path, commits) if Path(path).is_dir() else []
            yield from ((file, "changed") for file in files or [path])


def _param_changes(stage: Any, record: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for dep in stage.params:
        before = record.get("params", {}).get(dep.def_path, {})
        for key, value in (now := dep.read_params()).items():
            yield from ((f"{dep.def_path}: {name}", "changed") for name in _differing(key, before.get(key), value))
        yield from ((f"{dep.def_path}: {key}", "is missing") for key in dep.params if key not in now)


def _differing(name: str, before: Any, now: Any) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(now, dict):
        for key in before | now:
            yield from _differing(f"{name}.{key}", before.get(key, ...), now.get(key, ...))
    elif before != now:
        yield name


def _hashes(record: dict[str, Any], kind: str) -> dict[str, str]:
    return {entry["path"]: entry.get("md5", "") for entry in record.get(kind, [])}


def _listed_values(record: dict[str, Any]) -> list[Any]:
    values = [value for params in record.get("params", {}).values() for value in params.values()]
    return [item for value in values if isinstance(value, list) for item in value]
