"""`ncd pr`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option, echo

from ncd.errors import NcdError


def pr(
    base: Annotated[str, Option(metavar="BRANCH", help="What to compare with. Fetched if it is missing.")] = "main",
    remote: Annotated[str, Option(metavar="NAME", help="The git remote that has the base branch.")] = "origin",
) -> None:
    """Check that dvc.lock is up to date, and print how params and metrics differ from the base branch.

    It needs no data, and fails if a stage's code or params changed after it last ran.
    """
    from ncd.workflow.pull_request.report import report

    # A user's own method may be kept in the project.
    sys.path.append(str(Path.cwd()))
    stale, markdown = report(base, remote)
    echo(markdown, nl=False)
    if stale:
        first = stale[0]
        raise NcdError(f"dvc.lock is out of date for {first.stage}: {first.subject} {first.change}; run `dvc repro`")
