"""The scratch clone in which experiments run. It shares the user's DVC cache, and so DVC's record of finished stages.

In the user's own checkout `dvc exp run`, even with `--temp`, stashes and rewrites files for a moment, which a kill
would make permanent.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterator
from contextlib import chdir, contextmanager
from graphlib import TopologicalSorter
from pathlib import Path
from tempfile import TemporaryDirectory

from dvc.config import Config
from dvc.exceptions import DvcException
from dvc.repo import Repo
from filelock import FileLock, Timeout

from ncd.core.machine import store_folder
from ncd.errors import NcdError
from ncd.methods import OPEN_WORLD
from ncd.workflow import paths
from ncd.workflow.git import find_commit, git
from ncd.workflow.yaml_text import load_editable, yaml_text

LOCK_FILE = "dvc.lock"
# New files here count even before `git add`. Elsewhere they might be videos.
PROJECT_FILES = ("ncd", "stages", ":(glob)*.py", "dvc.yaml", LOCK_FILE, paths.PARAMS.name)
GIT_SETTINGS = ("user.name=ncd", "user.email=ncd", "commit.gpgSign=false", "core.longPaths=true")
# DVC holds a lock of ours, so that if it outlives a killed study, the next one does not delete the files under it.
LOCKED_DVC = "import sys, dvc.cli, filelock\nwith filelock.FileLock(sys.argv[1]): sys.exit(dvc.cli.main(sys.argv[2:]))"


class Clone:
    def __init__(self, top: Path, dvc_lock: Path, packages: Collection[str]) -> None:
        """Copy the project as it is now, with the new files of these Python packages."""
        if not (head := find_commit("HEAD")):
            raise NcdError("experiments need a git repository with at least one commit")
        self.project = top / git("rev-parse", "--show-prefix")
        self._dvc_lock, self._origin = dvc_lock, Path(git("rev-parse", "--git-common-dir")).resolve()
        users_top = Path(git("rev-parse", "--show-toplevel"))
        git("clone", "--shared", "--no-checkout", *(f"--config={line}" for line in GIT_SETTINGS), users_top, top)
        git("update-ref", "HEAD", head, folder=top)
        git("read-tree", head, folder=top)
        # Unlike `git diff` and `git status`, these two never write the user's index.
        edited = git("diff-index", "-z", "--name-only", head)
        untracked = ("--others", "--exclude-standard", "--exclude=__pycache__")
        new = git("ls-files", "-z", "--full-name", *untracked, "--", *PROJECT_FILES, *packages)
        update = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
        git(f"--git-dir={top / '.git'}", "--work-tree=.", *update, folder=users_top, stdin=edited + new)
        self._top, self._tree = top, git("write-tree", folder=top)
        self._reset()

    def configure(self, site_cache: str) -> None:
        users = Path(".dvc").resolve()
        cache = Config(str(users))["cache"]
        links = cache.get("type")
        settings = {
            "cache.dir": cache.get("dir") or users / "cache",
            "cache.type": ",".join(links) if isinstance(links, list) else links,
            "cache.shared": cache.get("shared"),
            # DVC would keep a database for each clone for ever.
            "core.site_cache_dir": site_cache,
            # Hydra would write its own params over the experiment's.
            "hydra.enabled": "false",
        }
        for name, value in settings.items():
            if value:
                self._dvc("config", "--local", name, str(value))

    def run(self, name: str, params_text: str, with_open_world: bool, log: Path) -> None:
        """Run `evaluate` and what it needs as one experiment."""
        self._reset()
        (self.project / paths.PARAMS).write_text(params_text, encoding="utf-8")
        if not with_open_world:
            self._forget_open_world()
        stages = [stage for stage in self._stages_up_to("evaluate") if with_open_world or stage != OPEN_WORLD]
        self._dvc("exp", "run", "--name", name, "--single-item", *stages, log=log)

    def hand_over(self, name: str) -> str:
        """Put the last experiment in the user's repository, and return its name there.

        The name ends in a hash of its `dvc.lock`, so a rerun adds no second copy, and other params replace nothing.
        """
        final = f"{name}-{git('hash-object', LOCK_FILE, folder=self.project)[:8]}"
        self._dvc("exp", "rename", name, final)
        self._dvc("exp", "push", "--no-cache", str(self._origin), final)
        return final

    def _reset(self) -> None:
        git("read-tree", "--reset", "-u", self._tree, folder=self._top)
        # An experiment must not show results that it did not compute.
        git("clean", "-dfx", "--", paths.OPEN_WORLD.parent, paths.METRICS, LOCK_FILE, folder=self.project)
        for stale in (self.project / paths.METRICS).glob("*.json"):
            stale.unlink()

    def _forget_open_world(self) -> None:
        """With its record in the lock, DVC would check out the user's own model for `evaluate` to score."""
        if (path := self.project / LOCK_FILE).exists():
            lock = load_editable(path)
            lock["stages"].pop(OPEN_WORLD, None)
            path.write_text(yaml_text(lock), encoding="utf-8")

    def _stages_up_to(self, target: str) -> list[str]:
        """Each after those it depends on, because `--single-item` runs them in the order given."""
        try:
            with chdir(self.project), Repo() as repo:
                upstream = {stage: repo.index.graph[stage] for stage in repo.stage.collect(target, with_deps=True)}
                return [stage.addressing for stage in TopologicalSorter(upstream).static_order()]
        except DvcException as error:
            raise NcdError(" ".join(str(error).split())) from None

    def _dvc(self, *arguments: str, log: Path | None = None) -> None:
        log = log or self._dvc_lock.with_suffix(".log")
        log.parent.mkdir(parents=True, exist_ok=True)
        environment = {
            "NCD_ROOT": str(paths.workspace()),
            "NCD_STORE": str(store_folder().resolve()),
            "DVC_EXP_AUTO_PUSH": "false",
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
        }
        with log.open("wb") as output:
            finished = subprocess.run(
                [sys.executable, "-P", "-c", LOCKED_DVC, self._dvc_lock, *arguments],
                cwd=self.project,
                env=os.environ | environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        if finished.returncode:
            lines = log.read_text(encoding="utf-8", errors="replace").splitlines()
            causes = (line.partition(": ")[2] for line in lines if line.lower().startswith("error: "))
            raise NcdError(next(causes, f"DVC ended with status {finished.returncode}"))


@contextmanager
def scratch_clone(folder: Path, packages: Collection[str]) -> Iterator[Clone]:
    """A new clone under `folder`, which one study uses at a time. Whatever a killed one left there is deleted."""
    folder = folder.resolve()
    clones, dvc_lock = folder / "clones", folder / "command.lock"
    with _waiting_for(folder / "study.lock"):
        with _waiting_for(dvc_lock):
            shutil.rmtree(clones, ignore_errors=True)
        clones.mkdir(exist_ok=True)
        with (
            TemporaryDirectory(dir=clones, ignore_cleanup_errors=True) as top,
            TemporaryDirectory(ignore_cleanup_errors=True) as site_cache,
        ):
            clone = Clone(Path(top), dvc_lock, packages)
            clone.configure(site_cache)
            yield clone


@contextmanager
def _waiting_for(path: Path) -> Iterator[None]:
    lock = FileLock(path)
    try:
        held = lock.acquire(timeout=0)
    except Timeout:
        print("Waiting for another run of this study to end", flush=True)
        held = lock.acquire()
    with held:
        yield
