"""The benchmark protocol of each kind of method: from the earlier stages' outs to a model and its results."""

import logging
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsRegressor
from threadpoolctl import threadpool_limits

from ncd.core.device import hardware, precision_name, torch_device
from ncd.core.fingerprint import refuse_edits, source_files
from ncd.core.machine import store_folder
from ncd.datasets.answers import Answers
from ncd.datasets.split import Split, read_split
from ncd.errors import InputError, NcdError
from ncd.evaluation.results import MODEL_FILE, Results
from ncd.evaluation.tsne import MAX_MAP_POINTS, embedding_map
from ncd.features.settings import Recipe
from ncd.features.table import Features
from ncd.features.weights import weights_checksums
from ncd.methods import IMPORT_PATHS, method_class
from ncd.methods.base import Method
from ncd.methods.discovery.base import Discovery
from ncd.methods.open_set.base import Detector
from ncd.methods.open_world.model import OpenWorld
from ncd.methods.oracle import Oracle
from ncd.review.findings import Findings
from ncd.training.checkpoints import Checkpoints
from ncd.training.clips import ClipInputs
from ncd.training.data import UNLABELLED, TrainingSet
from ncd.training.processes import is_rank_zero, process_group
from ncd.video.shards import Shards
from ncd.workflow import paths
from ncd.workflow.params import ParamsFile

logger = logging.getLogger(__name__)

FIRST_PHASE_MODEL_FILE = "first_phase.safetensors"
MAX_MAPPED_CLIPS = 20_000


@dataclass(frozen=True)
class Task:
    """A split's clips, as the arguments of `fit`. It holds no hidden label."""

    split: Split
    training: Features | ClipInputs
    held_out: Features | ClipInputs
    labels: np.ndarray
    columns: dict[str, Any]  # groups, views and performances
    is_repeat: bool = False  # it is scored, and its model is not kept

    @classmethod
    def of(cls, split: Split, samples: Features | ClipInputs) -> "Task":
        """Clips that could not be decoded are left out, which must not leave a class with none."""
        rows = {key: row for row, key in enumerate(samples.keys)}
        clips = [clip for clip in split.train if clip.key in rows]
        if not clips:
            raise NcdError(f"none of the training clips could be decoded; see {paths.BAD_CLIPS}")
        if lost := set(range(len(split.known))) - {clip.label for clip in clips}:
            raise NcdError(f"no training clip of {split.known[min(lost)]!r} could be decoded; see {paths.BAD_CLIPS}")
        return cls(
            split,
            samples[np.array([rows[clip.key] for clip in clips])],
            samples[np.array([rows[key] for key in split.held_out if key in rows], int)],
            np.array([UNLABELLED if clip.label is None else split.known[clip.label] for clip in clips], object),
            {f"{name}s": [getattr(clip, name) for clip in clips] for name in ("group", "view", "performance")},
        )

    def labelled(self) -> "Task":
        rows = np.flatnonzero(self.labels != UNLABELLED)
        columns = {name: np.array(column)[rows] for name, column in self.columns.items()}
        return replace(self, training=self.training[rows], labels=self.labels[rows], columns=columns)

    def oracle(self, truth: Mapping[str, str]) -> Oracle:
        return Oracle([truth.get(key) for key in self.training.keys])

    def results(self, method: Method, details: dict[str, Any], **outputs: np.ndarray) -> Results:
        clips = self.training
        backend = clips.backend if isinstance(clips, Features) else hardware(clips.device)
        details = details | {"hardware": ", ".join(backend.values())}
        return Results(self.held_out.keys, outputs, self.split.known, method.history_, details)

    def save(self, method: Method, path: Path) -> None:
        """A user's method that cannot be saved can still be scored."""
        try:
            if not self.is_repeat:
                method.save(path)
        except InputError as error:
            logger.warning("there is no %s, because %s", path.as_posix(), error)

    def outputs(self, method: Method) -> dict[str, np.ndarray]:
        return method.outputs(self.held_out) if len(self.held_out) else {}


def configured_method(name: str, params: ParamsFile) -> Any:
    kind = method_class(name)
    return kind(**params.method_settings(kind))


@contextmanager
def open_task(name: str, params: ParamsFile) -> Iterator[tuple[Any, Task]]:
    """The named method with the live settings of `params.yaml`, and what it is to train on."""
    method, split, recipe = configured_method(name, params), read_split(paths.SPLIT), params.recipe()
    kind = type(method)
    if recipe.model.is_frozen:
        if not is_rank_zero():
            sys.exit(0)
        yield method, Task.of(split, Features.load(paths.FEATURES))
    else:
        with _clips(recipe, [name, method.checked_settings()], kind.__module__) as clips:
            yield method, Task.of(split, clips)
    if name not in IMPORT_PATHS:
        refuse_edits(source_files((kind.__module__,)))
    # DVC hashes this dependency after the stage, so the lock gets the settings that were really used, also when
    # the stage was forced without the `settings` stage before it.
    params.write_method_settings(name, kind)


def run_discovery(method: Discovery, task: Task, folder: Path) -> None:
    if len(set(task.labels == UNLABELLED)) < 2:
        return skip(folder, "it needs both labelled and unlabelled training clips")
    if not (count := method.n_novel or task.split.hidden_class_count):
        return skip(folder, "it needs the number of new classes, from split.novel or discovery.clusters")
    method.n_novel = count
    task.save(method.fit(task.training, task.labels, **task.columns), folder / MODEL_FILE)
    return task.results(method, {}, **task.outputs(method)).save(folder)


def run_open_set(method: Detector, task: Task, folder: Path, truth: Mapping[str, str]) -> None:
    """`truth` holds the classes of the training clips, and goes to the oracle alone."""
    if len(task.split.known) < method.min_classes:
        return skip(folder, f"it needs {method.min_classes} or more classes with labelled training clips")
    seen = task.labelled() if task.split.hidden_class_count and not task.split.detectors_see_novel else task
    task.save(method.fit(seen.training, seen.labels, **seen.columns), folder / FIRST_PHASE_MODEL_FILE)
    first_phase, oracle = task.results(method, {}, **task.outputs(method)), task.oracle(truth)
    if task.split.hidden_class_count:
        method.learn_from_stream(oracle, task.training, task.labels, **task.columns)
    task.save(method, folder / MODEL_FILE)
    final = {"final_class": task.outputs(method)["class"]} if first_phase.outputs else {}
    details = (
        first_phase.details
        | method.details_
        | {
            "final_classes": method.classes,
            "answers": oracle.answers,
            "new_class_count": task.split.hidden_class_count,
        }
    )
    return replace(first_phase, outputs={**first_phase.outputs, **final}, details=details).save(folder)


def run_open_world(
    model: OpenWorld, task: Task, folder: Path, answers: Mapping[str, Any], truth: Mapping[str, str]
) -> None:
    """`answers` holds the fields of the user's `Answers`. With none, an oracle names any hidden classes by `truth`."""
    keys, pool = task.training.keys, set(task.split.mixed_pool)
    labels = np.where([key in pool for key in keys], UNLABELLED, task.labels)
    model.fit(task.training, labels, **task.columns)
    if model.n_novel not in (None, model.novel_count):
        logger.warning("open_world.new_classes is %d, but the clips allow only %d", model.n_novel, model.novel_count)
    if given := Answers(**answers).by_row({key: row for row, key in enumerate(keys)}):
        model.answer(given)
    oracle = task.oracle(truth)
    if by_oracle := bool(task.split.hidden_class_count and not given):
        model.ask(oracle)
    if not task.is_repeat:
        model.save(folder / MODEL_FILE)
        points = _map(model.embedding_)
        Findings(keys, model.sorting_, model.left_out_classes(), points, model.n_suggestions).save(folder)
    # The truth keeps the dataset's names, so a renamed class is scored under its old one.
    old_names = {new: old for old, new in given.classes.items() if new not in task.split.known}
    details = {
        "final_classes": [old_names.get(name, name) for name in model.classes],
        "classes_found": model.novel_count,
        "groups_unnamed": sum(cluster.name is None for cluster in model.clusters_),
        "labels": len(given) + len(oracle.answers),
        "named_by_oracle": by_oracle,
        "new_class_count": task.split.hidden_class_count,
        "cross_validated_accuracy": model.cross_validate(),
    }
    task.results(model, details, **task.outputs(model)).save(folder)


def _map(embedding: np.ndarray) -> np.ndarray:
    """t-SNE of the first clips, and the next ones among their neighbours there. The order of hashes is a fair one."""
    anchors, others = np.split(embedding[:MAX_MAPPED_CLIPS], [MAX_MAP_POINTS])
    # Its threads wait for each other thousands of times, which on a busy machine takes far longer than the work.
    with threadpool_limits(1):
        points = embedding_map(anchors)
    if not len(others):
        return points
    return np.vstack([points, KNeighborsRegressor(3, weights="distance").fit(anchors, points).predict(others)])


@contextmanager
def _clips(recipe: Recipe, method: Any, module: str) -> Iterator[ClipInputs]:
    """The shards, for a backbone that trains end to end. Its checkpoints go once the block has succeeded."""
    shards, device, store = Shards(paths.SHARDS), torch_device(), store_folder()
    opened: list[Checkpoints] = []

    def checkpoints_for(data: TrainingSet) -> Checkpoints:
        clips = [shards.checksum(data.inputs.keys[row]) for row in data.rows]
        roles = [column.tolist() for column in (data.labels, data.groups, data.performances, data.views)]
        model = [
            recipe.model.model_dump(),
            recipe.embed.mirror_invariant,
            weights_checksums(recipe.model.weights, store),
        ]
        backend = [device.type, precision_name(device)]
        opened.append(Checkpoints(store, module, [method, model, clips, roles, backend], device))
        return opened[-1]

    with process_group(device):
        yield ClipInputs(shards, shards.keys, recipe, device, checkpoints_for=checkpoints_for)
    for checkpoints in opened:
        checkpoints.delete()


def skip(folder: Path, reason: str) -> None:
    """Record that a method has nothing to work on in this dataset."""
    logger.info("%s is skipped: %s", folder.name, reason)
    Results(details={"skipped": reason}).save(folder)
