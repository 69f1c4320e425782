"""The `demo` section of `params.yaml`."""

from pydantic import Field

from ncd.section import Section


class DemoParams(Section):
    """Each subject adds 30 clips. Sizes are in pixels, and even because H.264 halves the colour planes."""

    seed: int = Field(ge=0, lt=2**32)
    subjects: int = Field(ge=1, le=99)
    width: int = Field(ge=32, le=1280, multiple_of=2)
    height: int = Field(ge=32, le=720, multiple_of=2)
