"""The runs of a benchmark, side by side: each has the next choice of hidden classes and the next seed."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from sklearn.base import clone

from ncd.core.forks import run_in_processes
from ncd.datasets.split import Split, read_split
from ncd.evaluation.results import run_folder
from ncd.features.table import Features
from ncd.methods.base import Method
from ncd.workflow import paths
from ncd.workflow.runs import Task

Kind = TypeVar("Kind", bound=Method)
Protocol = Callable[[Kind, Task, Path], None]


def run_repeats(protocol: Protocol[Kind], method: Kind, task: Task, folder: Path) -> None:
    """A backbone that trains end to end would take hours for each, so it has only the first run."""
    if task.split.repeats and isinstance(task.training, Features):
        run_in_processes(partial(_run, protocol, method, folder), range(1 + len(task.split.repeats)))
    else:
        protocol(method, task, folder)


def _run(protocol: Protocol[Kind], method: Kind, folder: Path, number: int) -> None:
    first, features = _inputs()
    task = Task.of([first, *first.repeats][number], features)
    method = clone(method).set_params(random_state=(method.random_state + number) % 2**32)
    # What the first run warns of, the others would repeat.
    logging.disable(logging.WARNING if number else logging.NOTSET)
    protocol(method, replace(task, is_repeat=number > 0), run_folder(folder, number))


@cache
def _inputs() -> tuple[Split, Features]:
    return read_split(paths.SPLIT), Features.load(paths.FEATURES)
