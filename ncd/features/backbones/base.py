"""What every backbone offers, and how an image encoder becomes one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib import import_module

import torch
from torch import nn

from ncd.features.framing import ClipFormat
from ncd.features.settings import ModelParams
from ncd.features.streams import Stream

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
DEFAULT_FRAMES = 8
CHANGE_WEIGHT = 0.4


class Backbone(nn.Module):
    """Takes uint8 clips `[B, *clip_format.shape]` and gives its streams joined, `[B, sum of their widths]`."""

    clip_format: ClipFormat
    streams: tuple[Stream, ...]

    @property
    def frozen_format(self) -> ClipFormat:
        """What it is given when its features are cached."""
        return self.clip_format

    def normalised(self, clips: torch.Tensor, mean: Sequence[float], std: Sequence[float]) -> torch.Tensor:
        """The uint8 `clips`, channels last, as floats of the weights' type."""
        scale = 1 / (255 * torch.tensor(std, device=clips.device))
        shift = -255 * torch.tensor(mean, device=clips.device) * scale
        return torch.addcmul(shift, clips, scale).to(next(self.parameters()).dtype)


def build_backbone(params: ModelParams) -> Backbone:
    """Each backbone is the `Network` of its own module, so that a stage imports only the one it uses."""
    backbone: Backbone = import_module(f"ncd.features.backbones.{params.backbone}").Network(params)
    return backbone


def change_over_time(features: torch.Tensor) -> torch.Tensor:
    """The spread of `[B, T, width]` over T. The floor keeps the gradient finite on a still clip."""
    return (features.var(dim=1, correction=0) + 1e-8).sqrt()


def as_images(clips: torch.Tensor) -> torch.Tensor:
    """`[B, T, H, W, C]` to `[B * T, C, H, W]`, still channels last in memory."""
    return clips.flatten(0, 1).permute(0, 3, 1, 2)


class PooledImageEncoder(Backbone, ABC):
    def __init__(self, frames: int | None, size: int, width: int, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.clip_format = ClipFormat(frames or DEFAULT_FRAMES, size)
        self.streams = (Stream("appearance", width), Stream("appearance_change", width, weight=CHANGE_WEIGHT))
        self._mean, self._std = mean, std

    @abstractmethod
    def encode(self, images: torch.Tensor) -> torch.Tensor:
        """Normalised `[N, 3, H, W]` to `[N, width]`."""

    def forward(self, clips: torch.Tensor) -> torch.Tensor:
        images = as_images(self.normalised(clips, self._mean, self._std))
        features = self.encode(images).float().unflatten(0, clips.shape[:2])
        return torch.cat([features.mean(dim=1), change_over_time(features)], dim=1)
