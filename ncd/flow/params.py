"""The settings of the flow that is stored for each clip."""

from typing import Any

from pydantic import Field, field_serializer, field_validator

from ncd.core.settings import Section
from ncd.errors import NcdError
from ncd.flow.settings import Tvl1Settings


class FlowParams(Section):
    short_side: int = Field(default=112, ge=16, le=2160)
    jpeg_quality: int = Field(default=90, ge=1, le=100)
    tvl1: Tvl1Settings = Tvl1Settings()

    @field_validator("tvl1", mode="before")
    @classmethod
    def _read_tvl1(cls, values: Any) -> Any:
        try:
            return Tvl1Settings.from_names(values) if isinstance(values, dict) else values
        except NcdError as error:
            raise ValueError(str(error)) from None

    @field_serializer("tvl1")
    def _write_tvl1(self, settings: Tvl1Settings) -> dict[str, float]:
        return settings.by_name()
