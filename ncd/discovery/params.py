"""The sections of the discovery methods. They stand apart from the methods so that checking them needs no torch."""

from typing import Literal

from pydantic import Field, field_validator

from ncd.section import Section, check_method_names

# The sections that all methods read, and those that each reads besides.
SHARED_SECTIONS = ("model", "features", "train")
METHOD_SECTIONS: dict[str, tuple[str, ...]] = {
    "nev_ncd": ("network", "loss", "views"),
    "consensus": ("consensus",),
    "kmeans": (),
    "supervised": ("network",),
    "contrastive": ("network", "contrastive"),
    "supcon": ("network", "contrastive"),
    "uno": ("network", "uno"),
    "uno_single": ("network", "uno"),
}


class DiscoveryParams(Section):
    methods: list[str]
    clusters: int | None = Field(ge=1)

    @field_validator("methods")
    @classmethod
    def _check_methods(cls, names: list[str]) -> list[str]:
        return check_method_names(names, METHOD_SECTIONS)


class LossParams(Section):
    lambda_ce: float = Field(ge=0)
    lambda_cl: float = Field(ge=0)
    lambda_nl: float = Field(ge=0)
    lambda_h: float = Field(ge=0)
    lambda_var: float = Field(ge=0)
    lambda_mse: float = Field(ge=0)
    schedule: Literal["paper", "constant"]
    temperature: float = Field(gt=0)
    sharpening: float = Field(gt=0)
    negatives: int | None = Field(ge=1)
    variance_of: Literal["logits", "probabilities"]
    entropy_over: Literal["all", "novel"]


class ViewsParams(Section):
    lambda_adversary: float = Field(ge=0)
    cross_view_positives: bool
    whitening: float = Field(ge=0)


class NetworkParams(Section):
    embedding_width: int = Field(ge=1)
    unlabelled_per_class: int = Field(ge=2)
    cluster_start_epochs: int = Field(ge=0)


class ContrastiveParams(Section):
    temperature: float = Field(gt=0)
    pretraining_share: float = Field(gt=0, lt=1)


class UnoParams(Section):
    temperature: float = Field(gt=0)
    sinkhorn_epsilon: float = Field(gt=0)
    sinkhorn_iterations: int = Field(ge=1)
    heads: int = Field(ge=1)
    overclustering: int = Field(ge=2)
    pretraining_share: float = Field(ge=0, lt=1)


class ConsensusParams(Section):
    neighbours: int = Field(ge=2)
    rounds: int = Field(ge=0)
