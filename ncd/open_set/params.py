"""The sections of the open-set methods. They stand apart from the methods so that checking them needs no torch."""

from typing import Literal

from pydantic import Field, field_validator

from ncd.section import Section, check_method_names

# The sections that all methods read, and those that each reads besides.
SHARED_SECTIONS = ("model", "features", "train", "rejection", "stream")
METHOD_SECTIONS: dict[str, tuple[str, ...]] = {
    "podn": ("podn", "growth"),
    "margin": ("margin", "grouping"),
    "class_mean": (),
    "neighbours": ("neighbours",),
    "odn": ("odn", "growth"),
    "openmax": ("openmax", "growth"),
    "max_softmax": ("growth",),
    "max_logit": ("growth",),
    "energy": ("growth",),
    "closed_set": (),
}


class OpenSetParams(Section):
    methods: list[str]

    @field_validator("methods")
    @classmethod
    def _check_methods(cls, names: list[str]) -> list[str]:
        return check_method_names(names, METHOD_SECTIONS)


class RejectionParams(Section):
    false_reject_share: float = Field(gt=0, lt=1)
    calibration_folds: int = Field(ge=2, le=20)


class StreamParams(Section):
    clips_per_class: int = Field(ge=1)
    labels_to_add_class: int = Field(ge=1)


class GrowthParams(Section):
    steps: int = Field(ge=1)
    learning_rate: float = Field(gt=0)
    allometry_ratio: float = Field(ge=1)


class PodnParams(Section):
    prototype_weight: float = Field(ge=0)
    radius_weight: float = Field(ge=0)
    omega: float = Field(ge=0)
    epsilon: float = Field(gt=0)
    warmup_share: float = Field(ge=0, lt=1)
    reject_factor: float | None = Field(gt=0, le=1)
    gap_factor: float | None = Field(ge=0)
    new_column: Literal["weighted_mean", "divided_by_n"]


class OdnParams(Section):
    alpha: float = Field(ge=0)
    beta: float = Field(ge=0)
    similar_classes: int = Field(ge=1)


class OpenMaxParams(Section):
    tail_size: int = Field(ge=2)
    revised_classes: int = Field(ge=1)


class NeighboursParams(Section):
    count: int = Field(ge=1)


class MarginParams(Section):
    use_unlabelled: bool
