"""The base of every params section's model."""

from collections.abc import Collection

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """One section of `params.yaml`. Fields have no defaults, because values live only in that file."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


def check_method_names(names: list[str], choices: Collection[str]) -> list[str]:
    for name in names:
        if name not in choices:
            raise ValueError(f"{name} is not a method; choose from {', '.join(choices)}")
        if names.count(name) > 1:
            raise ValueError(f"{name} is listed twice")
    return names
