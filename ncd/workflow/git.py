"""Putting a new project under git."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ncd.errors import NcdError


def require_git() -> None:
    if not shutil.which("git"):
        raise NcdError("git is not on the PATH, and DVC needs it; install it with your package manager")


def ignore(folder: Path, names: Sequence[str]) -> None:
    """Add these paths to the folder's `.gitignore`, after what it holds already."""
    path = folder / ".gitignore"
    present = path.read_bytes() if path.exists() else b""
    patterns = [os.fsencode("/" + re.sub(r"([\\*?\[ ])", r"\\\1", name)) for name in names]
    with path.open("ab") as file:
        file.write(b"\n" if present and not present.endswith(b"\n") else b"")
        file.writelines(pattern + b"\n" for pattern in patterns if pattern not in present.splitlines())


def track(folder: Path, names: Sequence[str]) -> str:
    """Add the files, and commit them if the repository is new. Return what is left for the user to do."""
    # This is 1 only inside a repository that would track the project. DVC refuses to work in an ignored folder.
    is_new = _git(folder, "check-ignore", "--quiet", "dvc.yaml").returncode != 1
    if is_new:
        _require(_git(folder, "init", "--quiet"))
    _require(_git(folder, "add", "--force", "--", *names))
    if not is_new:
        return "The new files are staged in your git repository, for you to commit."
    commit = _git(folder, "-c", "user.useConfigOnly=true", "commit", "--message", "Start an ncd project", "--", *names)
    if commit.returncode:
        return f"`dvc exp run` needs a first commit, which git did not make ({_last_line(commit)})."
    return ""


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True, errors="replace")


def _require(finished: subprocess.CompletedProcess[str]) -> None:
    if finished.returncode:
        raise NcdError(f"git failed: {_last_line(finished)}")


def _last_line(finished: subprocess.CompletedProcess[str]) -> str:
    return finished.stderr.strip().rpartition("\n")[2].removeprefix("fatal: ")
