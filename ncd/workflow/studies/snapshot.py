"""The working tree as git objects. Only private indexes are written, so the user's files and index never change."""

import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from ncd.core.files import digest
from ncd.core.fingerprint import fingerprint
from ncd.errors import NcdError
from ncd.workflow import paths

# New files here count even before `git add`. Elsewhere they might be videos.
CODE = ("ncd", "stages", "dvc.yaml", str(paths.PARAMS))
WITHOUT_EFFECT_ON_RESULTS = (
    *("docs/", "tests/", "benchmarks/", "studies/", "metrics/", "ncd/studies/", "ncd/cli/"),
    *("README.md", "dvc.lock", str(paths.PARAMS)),
)
IDENTITY = {f"GIT_{role}_{part}": "ncd" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


class Snapshot:
    """Taken once, so that edits made while a study runs reach none of its experiments."""

    def __init__(self) -> None:
        try:
            self._head = _git("rev-parse", "--verify", "HEAD")
        except NcdError:
            raise NcdError("experiments need a git repository with at least one commit") from None
        self._git_folder = _git("rev-parse", "--absolute-git-dir")
        self._prefix = _git("rev-parse", "--show-prefix")
        with TemporaryDirectory() as folder:
            index, users_index = Path(folder, "index"), Path(self._git_folder, "index")
            if users_index.exists():
                shutil.copy2(users_index, index)
            _git("add", "--update", index=index)
            _git("add", "--all", "--", *(name for name in CODE if Path(name).exists()), index=index)
            self._tree = _git("write-tree", index=index)
        files = _git("ls-tree", "-rz", self._tree).split("\0")
        files = [file for file in files if not file.partition("\t")[2].startswith(WITHOUT_EFFECT_ON_RESULTS)]
        # A project made by `ncd init` keeps its code in the installed package.
        self.code_digest = digest(files, fingerprint(["ncd.workflow.runs", "ncd.features.videos"]))

    def check_out(self, folder: Path, index: Path) -> None:
        """Unchanged files keep their times, and so their bytecode and compiled kernels."""
        folder.mkdir(parents=True, exist_ok=True)
        index.with_name(f"{index.name}.lock").unlink(missing_ok=True)
        places = (f"--git-dir={self._git_folder}", f"--work-tree={folder}", "-C", str(folder))
        _git(*places, "read-tree", "--reset", "-u", f"{self._tree}:{self._prefix}", index=index)

    def record_experiment(self, name: str, folder: Path) -> None:
        """Commit this snapshot with the files under `folder` laid over it, where `dvc exp show` looks."""
        reference = f"refs/exps/{self._head[:2]}/{self._head[2:]}/{name}"
        if _git("for-each-ref", reference):
            return
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        blobs = _git("hash-object", "-w", "--", *map(str, files)).split()
        entries = [
            f"100644,{blob},{self._prefix}{file.relative_to(folder).as_posix()}"
            for blob, file in zip(blobs, files, strict=True)
        ]
        with TemporaryDirectory() as temporary:
            index = Path(temporary, "index")
            _git("read-tree", self._tree, index=index)
            # Metrics that this experiment did not compute would be shown as its own.
            _git("rm", "--cached", "--force", "--ignore-unmatch", f":(glob){paths.METRICS}/*.json", index=index)
            _git("update-index", "--add", *(part for entry in entries for part in ("--cacheinfo", entry)), index=index)
            tree = _git("write-tree", index=index)
        _git("update-ref", reference, _git("commit-tree", "--no-gpg-sign", "-p", self._head, "-m", name, tree))


def _git(*arguments: str, index: Path | None = None) -> str:
    environment = IDENTITY | dict(os.environ) | ({"GIT_INDEX_FILE": str(index)} if index else {})
    finished = subprocess.run(["git", *arguments], env=environment, capture_output=True, errors="surrogateescape")
    if finished.returncode:
        raise NcdError(f"git failed: {' '.join(finished.stderr.split())}")
    return finished.stdout.rstrip("\n")
