"""`ncd pr`."""

from typing import Annotated

from typer import Option, echo

from ncd.errors import NcdError


def pr(
    base: Annotated[str, Option(metavar="BRANCH", help="What to compare with. Fetched if it is missing.")] = "main",
    remote: Annotated[str, Option(metavar="NAME", help="The git remote that has the base branch.")] = "origin",
    publish_to: Annotated[
        int | None, Option(min=1, metavar="NUMBER", help="In GitHub Actions: the pull request to report on.")
    ] = None,
) -> None:
    """Check that dvc.lock is up to date, and print how params and metrics differ from the base branch.

    It needs no data, and fails if a stage's code or params changed after it last ran.
    """
    from ncd.workflow.pull_request.github import publish
    from ncd.workflow.pull_request.run import review

    stale, markdown = review(base, remote)
    echo(markdown, nl=False)
    if publish_to:
        publish(markdown, publish_to)
    if stale:
        first = stale[0]
        raise NcdError(f"dvc.lock is out of date for {first.stage}: {first.subject} {first.change}; run `dvc repro`")
