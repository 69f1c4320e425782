"""The `embed` and `features` sections."""

from pydantic import Field

from ncd.section import Section


class EmbedParams(Section):
    variants: int = Field(ge=2, le=32)
    motion: bool


class FeaturesParams(Section):
    dimensions: int = Field(ge=2, le=4096)
    motion_weight: float = Field(ge=0)
    whitening: float = Field(ge=0)
