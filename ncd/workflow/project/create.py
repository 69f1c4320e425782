"""Making a new project."""

import os
from collections.abc import Collection
from pathlib import Path

from ncd.datasets.layouts import read_dataset
from ncd.datasets.settings import DataParams
from ncd.datasets.summary import summarise
from ncd.errors import NcdError
from ncd.workflow import git, paths
from ncd.workflow.project.pipeline import outs, project_pipeline
from ncd.workflow.project.source import DATA_GITIGNORE, DVC_SETTINGS, source_file, template_names
from ncd.workflow.yaml_text import PIPELINE_HEADING, load_editable, quoted, yaml_text

# Nothing is hidden or held out, and the benchmark's methods do not run.
OWN_FOOTAGE = {"split": {"novel": 0, "test_share": 0.0}, "discovery": {"methods": []}, "open_set": {"methods": []}}
_IGNORED = (".ncd/", ".venv/", "dvc_plots/")
_LINK = "videos"


def create_project(folder: Path, videos: Path | None) -> list[str]:
    """Without videos it is the demo. All checks come before the first write. Return remarks for the user."""
    git.require_git()
    folder = folder.resolve()
    pipeline, params = project_pipeline(with_demo=videos is None), load_editable(source_file("params.yaml"))
    remarks, ignored, link = [], list(_IGNORED), None
    if videos:
        videos = videos.resolve()
        summary = summarise(videos, read_dataset(videos, "--videos"), DataParams())
        remarks.append(summary.as_text() + "\n")
        root = str(videos)
        if videos.is_relative_to(folder):
            root = videos.relative_to(folder).as_posix()
            ignored.append(root)
        if not _survives_params(root):
            root, link = _LINK, Path(root)
            ignored.append(_LINK)
            remarks.append(f"That folder's name cannot stand in params.yaml, so data.root is a link to it, {_LINK}.")
        params["data"]["root"] = quoted(root)
        for section, values in OWN_FOOTAGE.items():
            params[section].update(values)

    files = {"dvc.yaml": PIPELINE_HEADING + yaml_text(pipeline), str(paths.PARAMS): yaml_text(params)}
    # A folder that is a DVC repository already keeps its settings.
    copied = [DATA_GITIGNORE, *template_names(), *(name for name in DVC_SETTINGS if not (folder / name).exists())]
    files |= {name: source_file(name).read_text(encoding="utf-8") for name in copied}
    _refuse_clashes(folder, [*files, *outs(pipeline), "dvc.lock", *([_LINK] if link else [])], videos)

    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    if link:
        (folder / _LINK).symlink_to(link, target_is_directory=True)
    git.ignore(folder, ignored)
    return [remark for remark in [*remarks, git.track(folder, [*files, ".gitignore"])] if remark]


def _survives_params(root: str) -> bool:
    """`dvc exp run -S` expands `${...}` anywhere in the file, YAML holds only UTF-8, and `~` is the home folder."""
    return "${" not in root and root.isprintable() and not root.startswith("~")


def _refuse_clashes(folder: Path, names: Collection[str], videos: Path | None) -> None:
    for name in names:
        path = folder / name
        if videos and path.resolve().is_relative_to(videos):
            raise NcdError(f"the project would write among the videos, at {path}; choose a folder outside {videos}")
        if os.path.lexists(path):
            upgrade = ", or add --upgrade if it is an ncd project" if name == "dvc.yaml" else ""
            raise NcdError(f"{path} exists, and the project would overwrite it; choose another folder{upgrade}")
        if files := [parent for parent in path.parents if parent.is_file()]:
            raise NcdError(f"{files[0]} is a file, where the project needs a folder; choose another folder")
