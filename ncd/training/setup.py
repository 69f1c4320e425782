"""From the earlier stages' outs to what a method trains on."""

from dataclasses import dataclass

import numpy as np
import torch

from ncd.backbones.params import ModelParams
from ncd.datasets.roles import Split, read_split
from ncd.errors import NcdError
from ncd.features.params import FeaturesParams
from ncd.features.space import FeatureSpace
from ncd.features.table import FeatureTable
from ncd.hardware import torch_device
from ncd.pipeline import paths
from ncd.runtime import workers
from ncd.shards.reader import Shards
from ncd.training.cached import CachedInputs
from ncd.training.clips import ClipInputs
from ncd.training.data import Inputs, TrainingSet, rows_of
from ncd.training.method import Settings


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
        # Heads are too small to gain from threads, and one thread gives the same digits on any core count.
        torch.set_num_threads(1)
        return cached_setup(split, FeatureTable.load(paths.FEATURES), settings)
    torch.set_num_threads(workers())
    inputs = ClipInputs(Shards(paths.SHARDS), model, settings["train"]["chunk_size"], torch_device())
    return _setup(split, inputs, None)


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
