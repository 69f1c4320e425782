"""What the review asks of git."""

import subprocess
from collections.abc import Iterable

from ncd.errors import NcdError


def base_commit(branch: str, remote: str) -> str:
    """The tip of the base branch, fetched if this clone lacks it."""
    tracking = f"refs/remotes/{remote}/{branch}"
    if commit := _commit(tracking) or _commit(branch):
        return commit
    # A depth would make a full clone shallow.
    depth = ["--depth=1"] if _output("rev-parse", "--is-shallow-repository") == "true" else []
    fetch = _git("fetch", "--no-tags", *depth, "--", remote, f"+refs/heads/{branch}:{tracking}")
    if fetch.returncode:
        reason = fetch.stderr.strip().partition("\n")[0]
        raise NcdError(f"the base branch {branch} cannot be fetched from {remote}: {reason}")
    return _commit(tracking)


def last_commit_of(path: str) -> str:
    return _output("log", "-1", "--format=%H", "--", path)


def changed_files(folder: str, commits: Iterable[str]) -> list[str]:
    """The files in the folder that differ from the first of these commits that any differ from."""
    untracked = _output("ls-files", "-z", "--others", "--exclude-standard", "--", folder)
    for commit in commits:
        changed = _output("diff", "-z", "--name-only", "--relative", commit, "--", folder)
        if files := sorted(filter(None, f"{changed}\0{untracked}".split("\0"))):
            return files
    return []


def _commit(name: str) -> str:
    return _output("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")


def _output(*arguments: str) -> str:
    return _git(*arguments).stdout.strip()


def _git(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["git", *arguments], capture_output=True, text=True, errors="replace")
