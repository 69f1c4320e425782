"""A private copy of the project in which experiments run, sharing the user's DVC cache and per-clip store.

`dvc exp run`, even with `--temp`, stashes and rewrites the user's files for a moment, which a kill makes permanent.
"""

import fcntl
import os
import shutil
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ncd.errors import NcdError
from ncd.evaluation.results import RESULTS_FILE, Results
from ncd.workflow import paths
from ncd.workflow.studies.metrics import DISCOVERY, OPEN_SET, OPEN_WORLD
from ncd.workflow.studies.outcome import Outcome
from ncd.workflow.studies.plan import Experiment
from ncd.workflow.studies.snapshot import Snapshot

STAGES = {DISCOVERY: "discover", OPEN_SET: "open_set"}
EVALUATE_ALONE = ["--single-item", "evaluate"]


class Bench:
    def __init__(self, folder: Path, lock: int) -> None:
        self._project = folder / "project"
        self._lock = lock

    def run(self, experiment: Experiment, params_text: str, log: Path) -> None:
        (self._project / paths.PARAMS).write_text(params_text, encoding="utf-8")
        for stale in (self._project / paths.METRICS).glob("*.json"):
            stale.unlink()
        log.parent.mkdir(parents=True, exist_ok=True)
        log.write_bytes(b"")
        methods = [f"{stage}@{method}" for task, stage in STAGES.items() for method in experiment.methods_of(task)]
        self._reproduce([*methods, *experiment.methods_of(OPEN_WORLD)], log)
        if OPEN_WORLD in experiment.methods:
            self._reproduce(EVALUATE_ALONE, log)
        else:
            self._evaluate_without_open_world(log)

    def keep(self, experiment: Experiment, outcome: Outcome) -> None:
        """Copy out what the last run gave. The outcome appears whole or not at all."""
        partial = Outcome(outcome.folder.with_name(f".{uuid.uuid4().hex}.partial"))
        shutil.copytree(self._project / paths.METRICS, partial.tracked / paths.METRICS)
        for name in (paths.PARAMS, "dvc.lock"):
            shutil.copyfile(self._project / name, partial.tracked / name)
        for method in experiment.methods_of(OPEN_SET):
            (partial.folder / method).mkdir()
            results = Path(method, RESULTS_FILE)
            shutil.copyfile(self._project / paths.OPEN_SET / results, partial.folder / results)
        if outcome.folder.exists():  # another study has just run the same experiment
            shutil.rmtree(partial.folder)
        else:
            partial.folder.rename(outcome.folder)

    def _evaluate_without_open_world(self, log: Path) -> None:
        """`evaluate` reads that stage's results, and an empty stand-in saves training a model for nothing."""
        folder = self._project / paths.OPEN_WORLD
        if folder.exists():  # its files are hard links into the cache, so they must not be overwritten
            shutil.rmtree(folder)
        Results().save(folder)
        self._reproduce(EVALUATE_ALONE, log)

    def _reproduce(self, arguments: list[str], log: Path) -> None:
        search_path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
        with log.open("ab") as output:
            finished = subprocess.run(
                [sys.executable, "-m", "dvc", "repro", *arguments],
                cwd=self._project,
                env=os.environ | {"DVC_ROOT": str(paths.workspace()), "PATH": search_path},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                # If the study is killed and DVC lives on, the next study must wait for it.
                pass_fds=[self._lock],
            )
        if finished.returncode:
            lines = log.read_text(encoding="utf-8", errors="replace").splitlines()
            causes = (line.partition(": ")[2] for line in lines if line.lower().startswith("error: "))
            raise NcdError(next(causes, f"DVC ended with status {finished.returncode}"))


@contextmanager
def open_bench(folder: Path, snapshot: Snapshot) -> Iterator[Bench]:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print("Waiting for another run of this study to end", flush=True)
            fcntl.flock(lock, fcntl.LOCK_EX)
        snapshot.check_out(folder / "project", folder / "index")
        _share_cache(folder / "project/.dvc")
        # No DVC runs here now, but it would take a killed one that is not yet reaped for a live one.
        (folder / "project/.dvc/tmp/rwlock").unlink(missing_ok=True)
        yield Bench(folder, lock.fileno())


def _share_cache(dvc_folder: Path) -> None:
    from dvc.config import Config

    users = paths.workspace() / ".dvc"
    cache = Config(str(users))["cache"]
    dvc_folder.mkdir(exist_ok=True)
    (dvc_folder / "config.local").unlink(missing_ok=True)
    with Config(str(dvc_folder)).edit("local") as config:
        config["core"]["no_scm"] = True
        config["cache"]["dir"] = str(cache.get("dir") or users / "cache")
        config["cache"] |= {key: cache[key] for key in ("type", "shared") if cache.get(key)}
