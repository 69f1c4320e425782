"""A trained method on disk, with all that is needed to run it again."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ncd.core.settings import keywords, validated
from ncd.errors import NcdError
from ncd.features.provenance import Provenance
from ncd.features.settings import Recipe
from ncd.features.streams import Stream
from ncd.methods import IMPORT_PATHS, OPEN_WORLD, method_class
from ncd.methods.model_parts import CLIPS, REMEDY, Part, read_parts, unreadable, write_parts
from ncd.training.data import Label


@dataclass(frozen=True)
class ModelFile:
    method: str  # a built-in name or an import path
    settings: dict[str, Any]  # by keyword
    classes: list[Label]
    novel_count: int
    streams: list[Stream]  # none for a backbone that was trained end to end
    recipe: Recipe | None
    provenance: Provenance | None  # none for plain arrays, and in format 1
    tensors: Mapping[str, torch.Tensor]

    def write(self, path: Path) -> None:
        arrays = {name: tensor.cpu().numpy() for name, tensor in self.tensors.items()}
        header = {name: value for name, value in vars(self).items() if name != "tensors"} | {
            "streams": [asdict(stream) for stream in self.streams],
            "recipe": self.recipe and self.recipe.model_dump(),
            "provenance": self.provenance and self.provenance.model_dump(),
        }
        write_parts(path, {CLIPS: Part(arrays, header)})

    @classmethod
    def read(cls, path: Path) -> "ModelFile":
        if not (part := read_parts(path).get(CLIPS)):
            raise NcdError(f"{path} holds only a model of recordings; open it with ncd.Predictor or ncd.TimelineModel")
        arrays, header = dict(part.arrays), part.header
        with unreadable(path):
            if header["format"] == 1:
                arrays, header = _from_format_1(arrays, header)
                if name := _impossible_tensor(arrays):
                    raise NcdError(f"{path} is damaged: {name} holds impossible values; {REMEDY}")
            return cls(
                str(header["method"]),
                header["settings"],
                header["classes"],
                header["novel_count"],
                [Stream(**stream) for stream in header["streams"]],
                header["recipe"] and Recipe.from_file(header["recipe"]),
                header["provenance"] and validated(Provenance, header["provenance"]),
                {name: torch.from_numpy(array) for name, array in arrays.items()},
            )


def _impossible_tensor(arrays: Mapping[str, np.ndarray]) -> str | None:
    """Format 1 has no checksum, but a copy that stopped early leaves zeros where training never does.

    The file ends with `space.scale`, or, for an open-world model that holds its backbone, with `usual_scores`.
    """
    for name, array in arrays.items():
        is_sound = np.isfinite(array).all()
        if name in ("space.scale", "scale"):
            is_sound &= (array > 1e-9).all()
        elif name == "usual_scores":
            # They stay zero, with the threshold, if the clips were too few to calibrate on.
            is_sound &= abs(array[-1]) > 1e-30 or not (array.any() or arrays["threshold"])
        elif name == "encoder.matrix":
            is_sound &= (array.diagonal() > 0).all()
        elif name in ("space.axes", "classifier.weights") or (name.endswith(".weight") and array.ndim > 2):
            is_sound &= array.any()
        if not is_sound:
            return name
    return None


def _from_format_1(
    arrays: dict[str, np.ndarray], header: dict[str, Any]
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Format 1 names a method by its module, and holds whole sections of `params.yaml`."""
    module, sections = header["method"], header["settings"]
    name = OPEN_WORLD if module == "ncd.open_world.recogniser" else module.rpartition(".")[2]
    if name not in IMPORT_PATHS:
        raise KeyError(module)
    settings = {
        keyword: sections[section][key]
        for keyword, (section, key, _) in keywords(method_class(name)).items()
        if key in sections.get(section, {})
    }
    if name == "podn":
        settings["classify_by"] = "logits"
    # Only the open-world model holds every section. Features were cached if it names their streams.
    recipe = {section: sections[section] for section in Recipe.model_fields if section in sections}
    recipe["embed"] = recipe.get("embed", {}) | {"ignore_overlays": False}
    migrated = {
        "method": name,
        "settings": settings,
        "recipe": recipe if name == OPEN_WORLD or not header["streams"] else None,
        "provenance": None,
    }
    return {key.removeprefix("method."): array for key, array in arrays.items()}, header | migrated
