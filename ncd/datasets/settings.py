"""The `data` and `split` sections of `params.yaml`."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from ncd.core.settings import Section

# YAML reads a name such as 7 or 007 as a number. `names.match_names` finds the name that was meant.
Name = str | int
ViewChoice = list[Name] | dict[Name, list[Name]] | None
Share = Annotated[float, Field(ge=0, lt=1)]


class DataParams(Section):
    root: str = Field(default="data/demo", min_length=1)
    labels: str = Field(default="labels.csv", min_length=1)
    recordings: Literal["auto", "steps", "clips"] = "auto"
    max_unlabelled_seconds: float = Field(default=15.0, gt=0)
    window_seconds: float = Field(default=3.0, ge=0.1)


class SplitParams(Section):
    novel: int | list[Name] = 3
    seed: int = 0
    repeats: int | None = Field(default=None, ge=1, le=1000)
    evaluate_on: Literal["test", "validation"] = "test"
    fold: int = Field(default=1, ge=1, le=3)
    test_share: Share = 0.3
    validation_share: Share = 0.3
    test_groups: list[Name] = Field(default_factory=list)
    labelled_views: ViewChoice = None
    unlabelled_views: ViewChoice = None
    novel_ratio: float | None = Field(default=None, ge=1)
    mixed_pool_share: Share = 0.5
    detectors_see_novel: bool = False

    # These run first, because pydantic would report one error for each member of a union.

    @field_validator("novel", mode="before")
    @classmethod
    def _check_novel(cls, value: Any) -> Any:
        if not (_is_whole_number(value) and value >= 0):
            _check_names(value, "a count from 0 up, or a list of class names such as [walk, run]")
        return value

    @field_validator("test_groups", mode="before")
    @classmethod
    def _check_groups(cls, value: Any) -> Any:
        _check_names(value, "a list of group names such as [alba, amel], or []")
        return value

    @field_validator("labelled_views", "unlabelled_views", mode="before")
    @classmethod
    def _check_views(cls, value: Any) -> Any:
        if value is not None:
            for names in [list(value), *value.values()] if isinstance(value, dict) else [value]:
                _check_names(names, "null, a list of views such as [cam0], or such a list for each class")
        return value


def _is_whole_number(value: Any) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)


def _check_names(value: Any, expected: str) -> None:
    if not isinstance(value, list):
        raise ValueError(f"expected {expected}, not {value!r}")
    for name in value:
        if not (isinstance(name, str) or _is_whole_number(name)):
            raise ValueError(f"YAML read a name as {name!r}; put it in quotes")
