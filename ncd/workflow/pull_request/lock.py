"""Whether `dvc.lock` is current, by code and params alone.

`dvc status` as a whole cannot tell: it needs the data, and `scan` is never clean. So DVC is asked for the status of
each dependency that is code or params, and what stages pass to each other is compared within the lock.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dvc.repo import Repo
from dvc_data.hashfile.tree import Tree

from ncd.core.files import write_document
from ncd.core.fingerprint import fingerprint, source_files
from ncd.methods import is_import_path
from ncd.workflow import paths
from ncd.workflow.git import git
from ncd.workflow.project.pipeline import CODE_STAGE, COMMAND_START, copy_code, pipeline_version
from ncd.workflow.yaml_text import load_sections

LOCK = Path("dvc.lock")
CHANGES = {"modified": "changed", "new": "changed", "deleted": "is missing"}

Reasons = Iterator[tuple[str, str]]


@dataclass(frozen=True)
class Stale:
    stage: str
    subject: str  # a file, or a file and a param in it
    change: str


def stale_stages(repo: Repo, base: str) -> list[Stale]:
    """`base` is a commit that helps to name the file that changed within a folder."""
    locked = load_sections(LOCK).get("stages", {}) if LOCK.exists() else {}
    stages = {stage.name: stage for stage in repo.index.stages if hasattr(stage, "name")}
    outs = {Path(out.def_path): out for stage in repo.index.stages for out in stage.outs}
    commits = [commit for commit in (git("log", "-1", "--format=%H", "--", LOCK), base) if commit]
    rebuilt, stale = _rebuilt_folders(repo, outs), []
    with TemporaryDirectory() as folder:
        present_code = Path(folder)
        if CODE_STAGE in stages and COMMAND_START in str(stages[CODE_STAGE].cmd):
            copy_code(present_code / paths.CODE)
            if not stages[CODE_STAGE].cmd.endswith(pipeline_version()):
                stale.append(Stale(CODE_STAGE, "dvc.yaml", "is from another ncd, and needs `ncd init . --upgrade`"))
        for name, stage in stages.items():
            if name not in locked:
                stale.append(Stale(name, LOCK.name, "has no record of this stage"))
                continue
            reasons = [*_definition_changes(stage, locked[name]), *_param_changes(stage)]
            for dep in stage.deps:
                if dep.hash_info and dep not in stage.params:
                    reasons += _dep_changes(dep, outs, rebuilt, present_code, commits)
            stale += [Stale(name, *reason) for reason in reasons]
    # `settings` depends on all params and most code, so the stages whose results change are named first.
    return sorted(stale, key=lambda entry: entry.stage == "settings")


def _definition_changes(stage: Any, record: dict[str, Any]) -> Reasons:
    if stage.cmd_changed:
        yield "dvc.yaml", "has another command"
    if {out.def_path for out in stage.outs} != {out["path"] for out in record.get("outs", [])}:
        yield "dvc.yaml", "lists other outs"
    for dep in stage.deps:
        if not dep.hash_info and dep not in stage.params:
            yield dep.def_path, "is a new dependency"


def _param_changes(stage: Any) -> Reasons:
    for dep in stage.params:
        for status in dep.status().values():
            if isinstance(status, str):
                yield dep.def_path, CHANGES[status]
                continue
            # DVC names only the section.
            before, now = dep.hash_info.value, dep.read_params()
            for key, change in status.items():
                for name in _differing(key, before.get(key, ...), now.get(key, ...)):
                    yield f"{dep.def_path}: {name}", CHANGES[change]


def _differing(name: str, before: Any, now: Any) -> Iterator[str]:
    if isinstance(before, dict) and isinstance(now, dict):
        for key in before | now:
            yield from _differing(f"{name}.{key}", before.get(key, ...), now.get(key, ...))
    elif before != now:
        yield name


def _dep_changes(
    dep: Any, outs: dict[Path, Any], rebuilt: list[Path], present_code: Path, commits: list[str]
) -> Reasons:
    path = Path(dep.def_path)
    if path.is_relative_to(paths.CODE) and (present_code / paths.CODE).exists():
        if _status_at(dep, present_code / path):
            yield path.relative_to(paths.CODE).as_posix(), "changed in the installed ncd"
    elif path.parent == paths.METHOD_CODE and is_import_path(path.stem):
        module = path.stem.rpartition(".")[0]
        # A package that is neither in the project nor installed here cannot be checked.
        if source_files((module,)):
            write_document(present_code / path, fingerprint=fingerprint([module]))
            if _status_at(dep, present_code / path):
                yield path.stem, "changed"
    elif path in outs:
        if outs[path].hash_info and outs[path].hash_info != dep.hash_info:
            yield dep.def_path, "was rebuilt after this stage ran"
    elif path.parent in rebuilt:
        yield path.parent.as_posix(), "was rebuilt, and this or another stage that reads it did not run again"
    elif not any(path.is_relative_to(out) or out.is_relative_to(path) for out in outs):
        for status in dep.status().values():
            # The lock holds one hash for a whole folder.
            files = _changed_files(path, commits) if path.is_dir() else []
            yield from ((file, CHANGES.get(status, "changed")) for file in files or [dep.def_path])


def _status_at(dep: Any, path: Path) -> dict[str, str]:
    """DVC's status of a dependency that a stage derives from code, against what that stage would write now."""
    dep.fs_path = str(path)
    return dict(dep.status())


def _rebuilt_folders(repo: Repo, outs: dict[Path, Any]) -> list[Path]:
    """Outs such as `data/settings`, whose files are all dependencies, but no longer add up to the folder's hash."""
    read = {Path(dep.def_path): dep.hash_info.value for stage in repo.index.stages for dep in stage.deps}
    rebuilt = []
    for folder, out in outs.items():
        files = [{"relpath": path.name, "md5": md5} for path, md5 in read.items() if path.parent == folder and md5]
        if len(files) == out.meta.nfiles and not any(file["md5"].endswith(".dir") for file in files):
            tree = Tree.from_list(files)
            tree.digest()
            rebuilt += [folder] if tree.oid != out.hash_info.value else []
    return rebuilt


def _changed_files(folder: Path, commits: list[str]) -> list[str]:
    """The files in the folder that differ from the first of these commits that any differ from."""
    untracked = git("ls-files", "-z", "--others", "--exclude-standard", "--", folder)
    for commit in commits:
        changed = git("diff", "-z", "--name-only", "--relative", commit, "--", folder)
        if files := sorted(filter(None, (changed + untracked).split("\0"))):
            return files
    return []
