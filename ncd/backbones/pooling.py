"""An image encoder as a video encoder: what the frames show on average, and how much that changes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch

from ncd.backbones.base import Backbone
from ncd.features.streams import Stream
from ncd.shards.cutting import ClipFormat

DEFAULT_FRAMES = 8
CHANGE_WEIGHT = 0.4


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
