"""The `grouping` and `open_world` sections."""

from pydantic import Field

from ncd.section import Section

# What a clip is called in the labels file to have its group left out.
IGNORED = "(ignore)"
# All that a saved model needs in order to go from a video to a class.
SECTIONS = ("decode", "flow", "model", "embed", "features", "train", "rejection", "grouping", "open_world")


class GroupingParams(Section):
    same_action_likeness: float = Field(gt=0, lt=1)
    min_takes: int = Field(ge=1)


class OpenWorldParams(Section):
    new_classes: int | None = Field(ge=0)
    oracle_labels_per_class: float = Field(ge=0)
    suggestions: int = Field(ge=0)
