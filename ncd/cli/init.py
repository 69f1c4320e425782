"""`ncd init`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from ncd.errors import NcdError
from ncd.workflow import paths


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="The project's folder, made if it is missing.")],
    videos: Annotated[
        Path | None,
        Option(metavar="PATH", help="Class folders and unlabeled/, or a folder with a clips.csv. Default: the demo."),
    ] = None,
    upgrade: Annotated[
        bool, Option("--upgrade", help="Bring a project's stages and params up to this version, keeping your values.")
    ] = False,
) -> None:
    """Make a git and DVC project for your videos.

    The videos stay where they are and are only read.
    """
    if upgrade:
        from ncd.workflow.project.upgrade import upgrade_project

        if videos:
            raise NcdError("--upgrade keeps the project's videos; to use others, set data.root in params.yaml")
        remarks = [*upgrade_project(folder), "The project is up to date."]
    else:
        from ncd.workflow.project.create import create_project

        remarks = create_project(folder, videos and videos.expanduser())
        remarks.append(f"Next: cd {shlex.quote(str(folder))} && dvc repro, then open {paths.REPORT}")
    echo("\n".join(remarks).encode(errors="replace").decode())
