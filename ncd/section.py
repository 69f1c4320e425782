"""The base of every params section's model."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """One section of `params.yaml`. Fields have no defaults, because values live only in that file."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)
