"""The `flow` section."""

from typing import Literal

from pydantic import Field

from ncd.section import Section


class Tvl1Params(Section):
    tau: float = Field(gt=0, le=0.25)
    lambda_: float = Field(gt=0, alias="lambda")
    theta: float = Field(gt=0)
    scales: int = Field(ge=1)
    scale_step: float = Field(gt=0, lt=1)
    warps: int = Field(ge=1)
    epsilon: float = Field(ge=0)
    outer_iterations: int = Field(ge=1)
    inner_iterations: int = Field(ge=1)
    median: Literal[1, 3, 5]


class FlowParams(Section):
    short_side: int = Field(ge=16, le=2160)
    jpeg_quality: int = Field(ge=1, le=100)
    tvl1: Tvl1Params
