"""The settings that lead from a video to its features."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from ncd.core.settings import Section, validated
from ncd.flow.params import FlowParams
from ncd.video.sampling import DecodeParams

TRANSFORMERS = {"xclip", "vjepa2", "dinov2"}
FROZEN_UNLESS_ASKED = {*TRANSFORMERS, "timm"}
WITHOUT_EFFECT = {"decode": {"max_bad_share"}, "model": {"frozen"}}


class ModelParams(Section):
    """`null` takes the backbone's own choice."""

    backbone: Literal["xclip", "vjepa2", "dinov2", "timm", "tsn", "r2plus1d", "slowfast", "p3d"] = "xclip"
    weights: str | None = None
    frozen: bool | None = None
    frames: int | None = Field(default=None, ge=1, le=256)
    size: int | None = Field(default=None, ge=16, le=1024)
    flow_channels: bool = False

    @model_validator(mode="after")
    def _check_flow_channels(self) -> Self:
        if self.flow_channels and (self.backbone != "r2plus1d" or self.weights):
            raise ValueError("flow_channels is only for r2plus1d trained from scratch")
        return self

    @property
    def is_frozen(self) -> bool:
        return self.backbone in FROZEN_UNLESS_ASKED if self.frozen is None else self.frozen


class EmbedParams(Section):
    version: Literal[1, 2] = 2
    variants: int = Field(default=1, ge=1, le=32)
    motion: bool = True
    ignore_overlays: bool = True
    mirror_invariant: bool = True


class StepParams(Section):
    """What leads from a recording to the features of its steps."""

    weights: str | None = None  # of DINOv2
    layers: int = Field(default=9, ge=1)
    patches: int = Field(default=8, ge=2, le=37)  # along a side of the actor's crop

    @property
    def model(self) -> ModelParams:
        return ModelParams(backbone="dinov2", weights=self.weights)


class Recipe(Section):
    """All the settings that lead from a video to its features."""

    decode: DecodeParams = DecodeParams()
    flow: FlowParams = FlowParams()
    model: ModelParams = ModelParams()
    embed: EmbedParams = EmbedParams()

    @classmethod
    def from_file(cls, sections: Mapping[str, Any]) -> "Recipe":
        """One that was stored without a version is of the first."""
        return validated(cls, _merged({"embed": {"version": 1, "variants": 3}}, sections))

    def differences(self, other: "Recipe") -> list[str]:
        """The dotted names of the settings that give other features."""
        ours, theirs = (recipe.model_dump(exclude=WITHOUT_EFFECT) for recipe in (self, other))
        return [f"{name}.{key}" for name, values in ours.items() for key in values if values[key] != theirs[name][key]]

    def changed(self, sections: Mapping[str, Any]) -> "Recipe":
        """With these settings, by section, in place of its own."""
        return validated(Recipe, _merged(self.model_dump(), sections))


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        return {**old, **{name: _merged(old.get(name), value) for name, value in new.items()}}
    return new
