"""The `model` section."""

from typing import Literal, Self

from pydantic import Field, model_validator

from ncd.section import Section

FROZEN_UNLESS_ASKED = {"xclip", "dinov2", "timm"}


class ModelParams(Section):
    """`null` takes the backbone's own choice."""

    backbone: Literal["xclip", "dinov2", "timm", "tsn", "r2plus1d", "slowfast", "p3d"]
    weights: str | None
    frozen: bool | None
    frames: int | None = Field(ge=1, le=256)
    size: int | None = Field(ge=16, le=1024)
    flow_channels: bool

    @model_validator(mode="after")
    def _check_flow_channels(self) -> Self:
        if self.flow_channels and (self.backbone != "r2plus1d" or self.weights):
            raise ValueError("flow_channels is only for r2plus1d trained from scratch")
        return self

    @property
    def is_frozen(self) -> bool:
        return self.backbone in FROZEN_UNLESS_ASKED if self.frozen is None else self.frozen
