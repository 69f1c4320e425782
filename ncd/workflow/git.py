"""Running git, and putting a new project under it."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from ncd.errors import NcdError


class GitError(NcdError):
    def __init__(self, status: int, errors: str) -> None:
        lines = errors.strip().splitlines() or [f"status {status}"]
        causes = [line.partition(": ")[2] for line in lines if line.startswith(("fatal: ", "error: "))]
        self.status, self.cause = status, causes[0] if causes else lines[-1]
        super().__init__(f"git failed: {self.cause}")


def git(*arguments: str | Path, folder: Path | None = None, stdin: str = "") -> str:
    """What the command prints, less the last newline."""
    require_git()
    finished = subprocess.run(["git", *arguments], cwd=folder, input=os.fsencode(stdin), capture_output=True)
    if finished.returncode:
        raise GitError(finished.returncode, finished.stderr.decode(errors="replace"))
    return os.fsdecode(finished.stdout).removesuffix("\n")


def find_commit(name: str) -> str | None:
    try:
        return git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    except GitError:
        return None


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
    is_new = not _would_be_tracked(folder)
    if is_new:
        git("init", "--quiet", folder=folder)
    git("add", "--force", "--", *names, folder=folder)
    if not is_new:
        return "The new files are staged in your git repository, for you to commit."
    try:
        git("-c", "user.useConfigOnly=true", "commit", "--message", "Start an ncd project", "--", *names, folder=folder)
    except GitError as error:
        return f"`dvc exp run` needs a first commit, which git did not make ({error.cause})."
    return ""


def _would_be_tracked(folder: Path) -> bool:
    """Whether the folder is in a repository that does not ignore it. DVC refuses to work in an ignored folder."""
    try:
        git("check-ignore", "--quiet", "dvc.yaml", folder=folder)
    except GitError as error:
        return error.status == 1
    return False
