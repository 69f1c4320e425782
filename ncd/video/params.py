"""The `decode` section."""

from pydantic import Field

from ncd.section import Section


class DecodeParams(Section):
    snippets: int = Field(ge=1, le=256)
    snippet_frames: int = Field(ge=2, le=64)
    step_seconds: float = Field(gt=0, le=10)
    every_frame: bool
    short_side: int = Field(ge=16, le=2160)
    jpeg_quality: int = Field(ge=1, le=100)
    max_bad_share: float = Field(ge=0, le=1)
