"""Any image encoder of timm, without its classifier and pooled over time."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import nn

from ncd.errors import NcdError
from ncd.features.backbones.base import PooledImageEncoder
from ncd.features.backbones.loading import refusing_bad_weights
from ncd.features.settings import ModelParams
from ncd.features.weights import DEFAULT_WEIGHTS, pretrained_folder


@dataclass(frozen=True)
class TimmEncoder:
    network: nn.Module  # from `[N, 3, size, size]` to `[N, width]`
    size: int
    width: int
    mean: tuple[float, ...]
    std: tuple[float, ...]
    first_layers: tuple[str, ...]  # the convolutions that read the image


def load_timm_encoder(name: str, size: int | None) -> TimmEncoder:
    """`name` is on the hub or a folder. Without a `size`, the one that the weights were trained at."""
    with refusing_bad_weights(name, "a timm model"):
        network = _load(pretrained_folder(name))
    config = network.pretrained_cfg
    trained_size = config["input_size"][-1]
    size = size or trained_size
    try:
        if size != trained_size and hasattr(network, "set_input_size"):
            network.set_input_size(img_size=(size, size))
        with torch.no_grad():
            width = network.eval()(torch.zeros(1, 3, size, size)).shape[1]
    except (AssertionError, RuntimeError, ValueError):
        raise NcdError(f"model.size: {name} cannot take {size} px; it was trained at {trained_size}") from None
    first = config.get("first_conv") or ()
    return TimmEncoder(
        network.train().to(memory_format=torch.channels_last),
        size,
        width,
        tuple(config["mean"]),
        tuple(config["std"]),
        (first,) if isinstance(first, str) else tuple(first),
    )


def _load(folder: Path) -> Any:
    network = _create(folder, pretrained=True)
    with safe_open(folder / "model.safetensors", "pt") as file:
        absent = dict(network.named_parameters()).keys() - set(file.keys())
    if absent:
        # timm renames the layers of some files, and lets a few families load with layers missing.
        untrained = _create(folder, pretrained=False)
        for key in sorted(absent):
            start = untrained.get_parameter(key)
            if start.min() < start.max() and start.equal(network.get_parameter(key)):
                raise ValueError(f"{key} is missing")
    return network


def _create(folder: Path, pretrained: bool) -> Any:
    """Always from the same random start, by which a layer that the file left alone is recognised."""
    import timm

    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        network: Any = timm.create_model(f"local-dir:{folder}", pretrained=pretrained)
    network.reset_classifier(0)
    return network


class Network(PooledImageEncoder):
    def __init__(self, params: ModelParams) -> None:
        encoder = load_timm_encoder(params.weights or DEFAULT_WEIGHTS["timm"], params.size)
        super().__init__(params.frames, encoder.size, encoder.width, encoder.mean, encoder.std)
        self.encoder = encoder.network

    def encode(self, images: torch.Tensor) -> torch.Tensor:
        return self.encoder(images)
