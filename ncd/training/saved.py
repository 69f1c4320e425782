"""A trained method on disk, with all that is needed to run it again."""

from dataclasses import asdict
from pathlib import Path

import torch
from torch import nn

from ncd.backbones.params import ModelParams
from ncd.errors import NcdError
from ncd.features.params import FeaturesParams
from ncd.features.space import FeatureSpace
from ncd.features.streams import Stream
from ncd.pipeline.arrays import read_arrays, write_arrays
from ncd.training.cached import Whitening
from ncd.training.clips import BackboneEncoder
from ncd.training.method import Method, method_class

PACKAGES = ("ncd.discovery", "ncd.open_set", "ncd.open_world")


def save_method(path: Path, method: Method, space: FeatureSpace | None) -> None:
    """`space` leads from cached features to the method's inputs, and is None for a backbone trained end to end."""
    tensors = nn.ModuleDict({"method": method, "space": space or nn.Identity()}).state_dict()
    write_arrays(
        path,
        {name: tensor.cpu().numpy() for name, tensor in tensors.items()},
        method=type(method).__module__,
        classes=method.classes,
        novel_count=method.novel_count,
        settings=method.settings,
        streams=[asdict(stream) for stream in space.streams] if space else [],
    )


def load_method(path: Path) -> tuple[Method, FeatureSpace | None]:
    arrays, header = read_arrays(path)
    package, _, name = str(header.get("method")).rpartition(".")
    if package not in PACKAGES:
        raise NcdError(f"{path} is not a model of ncd")
    settings = header["settings"]
    space = None
    if header["streams"]:
        streams = [Stream(**stream) for stream in header["streams"]]
        space = FeatureSpace(streams, FeaturesParams.model_validate(settings["features"]))
    encoder = Whitening(space.branch_widths) if space else BackboneEncoder(ModelParams(**settings["model"]), None)
    method = method_class(package, name)(encoder, header["classes"], header["novel_count"], settings)
    whole = nn.ModuleDict({"method": method, "space": space or nn.Identity()})
    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
    # The size of a buffer that holds training clips is known only from the file.
    for name, buffer in whole.named_buffers():
        buffer.resize_(tensors.get(name, buffer).shape)
    whole.load_state_dict(tensors)
    return method.eval(), space
