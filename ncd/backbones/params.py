"""The `model` section."""

from typing import Literal

from pydantic import Field

from ncd.section import Section

FROZEN_UNLESS_ASKED = {"xclip", "dinov2", "timm"}


class ModelParams(Section):
    """`null` takes the backbone's own choice."""

    backbone: Literal["xclip", "dinov2", "timm", "tsn", "r2plus1d", "slowfast", "p3d"]
    weights: str | None
    frozen: bool | None
    frames: int | None = Field(ge=1, le=256)
    size: int | None = Field(ge=16, le=1024)

    @property
    def is_frozen(self) -> bool:
        return self.backbone in FROZEN_UNLESS_ASKED if self.frozen is None else self.frozen
