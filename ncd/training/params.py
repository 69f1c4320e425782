"""The `train` section, which gives every method the same budget."""

from typing import Literal

from pydantic import Field

from ncd.section import Section


class TrainParams(Section):
    seed: int = Field(ge=0, lt=2**32)
    epochs: int = Field(ge=1)
    steps_per_epoch: int | None = Field(ge=1)
    batch_size: int = Field(ge=2)
    chunk_size: int | None = Field(ge=2)
    optimizer: Literal["adamw", "sgd"]
    learning_rate: float = Field(gt=0)
    backbone_learning_rate: float = Field(ge=0)
    weight_decay: float = Field(ge=0)
    decay: Literal["cosine", "steps"]
