"""Reviewing the working tree against a base branch."""

from pathlib import Path

from dvc.exceptions import DvcException
from dvc.repo import Repo

from ncd.errors import NcdError
from ncd.workflow.pull_request.git import base_commit
from ncd.workflow.pull_request.lock import Stale, stale_stages
from ncd.workflow.pull_request.markdown import review_markdown


def review(base: str, remote: str) -> tuple[list[Stale], str]:
    """What is out of date in `dvc.lock`, and the Markdown of that and of `dvc params diff` and `dvc metrics diff`."""
    try:
        if not Path("dvc.yaml").is_file():
            raise NcdError("there is no dvc.yaml here; run `ncd pr` in the project's top folder")
        commit = base_commit(base, remote)
        with Repo() as repo:
            stale = stale_stages(repo, commit)
            params, metrics = (kind.diff(a_rev=commit).get("diff", {}) for kind in (repo.params, repo.metrics))
    except DvcException as error:
        raise NcdError(f"DVC cannot read the project: {' '.join(str(error).split())}") from None
    return stale, review_markdown(base, stale, params, metrics)
