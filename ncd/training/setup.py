"""From the earlier stages' outs to what a method trains on."""

import sys
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from ncd.backbones.params import ModelParams
from ncd.datasets.roles import Split, read_split
from ncd.errors import NcdError
from ncd.features.params import FeaturesParams
from ncd.features.space import FeatureSpace
from ncd.features.table import FeatureTable
from ncd.hardware import precision_name, torch_device
from ncd.pipeline import paths
from ncd.pipeline.documents import read_document
from ncd.pipeline.stage import is_in_stage
from ncd.runtime import processes, workers
from ncd.shards.reader import Shards
from ncd.training.cached import CachedInputs
from ncd.training.checkpoints import Checkpoints
from ncd.training.clips import ClipInputs
from ncd.training.data import Inputs, TrainingSet, rows_of
from ncd.training.method import Settings
from ncd.training.processes import is_lead, is_under_torchrun, join, relaunch


@dataclass(frozen=True)
class Setup:
    data: TrainingSet
    held_out: np.ndarray  # rows of `data.inputs`
    hidden_class_count: int
    mixed_pool: list[str]
    space: FeatureSpace | None

    @property
    def held_out_keys(self) -> list[str]:
        return [self.data.inputs.keys[row] for row in self.held_out]


def read_setup(settings: Settings) -> Setup:
    split = read_split(paths.SPLIT)
    model = ModelParams.model_validate(settings["model"])
    if model.is_frozen:
        if not is_lead():
            sys.exit(0)
        # Heads are too small to gain from threads, and one thread gives the same digits on any core count.
        torch.set_num_threads(1)
        return cached_setup(split, FeatureTable.load(paths.FEATURES), settings)
    shards, device = Shards(paths.SHARDS), torch_device()
    if is_in_stage() and is_under_torchrun():
        join(device)
    elif is_in_stage() and processes() > 1:
        relaunch(processes(), device)
    torch.set_num_threads(workers())
    checkpoints_for = partial(_checkpoints, settings, shards) if is_in_stage() else None
    return _setup(split, ClipInputs(shards, model, settings["train"]["chunk_size"], device, checkpoints_for), None)


def _checkpoints(settings: Settings, shards: Shards, data: TrainingSet) -> Checkpoints:
    device = data.inputs.device
    clips = [shards.checksum(shards.keys[row]) for row in data.rows]
    roles = [column.tolist() for column in (data.labels, data.groups, data.performances, data.views)]
    backend = [device.type, precision_name(device)]
    # The arguments name the method, which may share all its settings with another.
    key = [sys.argv[1:], dict(settings), read_document(paths.WEIGHTS_CHECKSUMS), clips, roles, backend]
    return Checkpoints(paths.store(), key, device)


def cached_setup(split: Split, table: FeatureTable, settings: Settings) -> Setup:
    params = FeaturesParams.model_validate(settings["features"])
    training_keys = {clip.key for clip in split.train}
    rows = np.flatnonzero([key in training_keys for key in table.keys])
    if len(rows) == 0:
        raise NcdError("none of the training clips could be decoded")
    space = FeatureSpace(table.streams, params)
    space.fit(table.values, rows)
    inputs = CachedInputs(table.keys, table.values, space, params.whitening)
    return _setup(split, inputs, space)


def _setup(split: Split, inputs: Inputs, space: FeatureSpace | None) -> Setup:
    data = TrainingSet.from_split(split, inputs)
    return Setup(data, rows_of(inputs, split.held_out), split.hidden_class_count, split.mixed_pool, space)
