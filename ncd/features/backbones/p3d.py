"""P3D-63 (Qiu et al. 2017): a ResNet-50 whose first three stages add a convolution over time to each block."""

from itertools import cycle

import torch
from torch import nn
from torch.nn import functional

from ncd.features.backbones.base import IMAGENET_MEAN, IMAGENET_STD, Backbone
from ncd.features.backbones.convolutions import (
    Extent,
    GlobalAverage,
    as_volumes,
    closing_norm,
    convolution,
    stem_pool,
    store_channels_last,
)
from ncd.features.backbones.loading import load_checkpoint
from ncd.features.framing import ClipFormat
from ncd.features.settings import ModelParams
from ncd.features.streams import Stream

STAGE_DEPTHS = (3, 4, 6, 3)
STEM_WIDTH = 64
EXPANSION = 4


def _unit(inputs: int, outputs: int, kernel: Extent, stride: int = 1) -> nn.Sequential:
    layer = convolution(inputs, outputs, kernel, (1, stride, stride))
    return nn.Sequential(layer, nn.BatchNorm3d(outputs), nn.ReLU(inplace=True))


class Spatial(nn.Module):
    """S(x), the plain middle of a bottleneck."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.spatial = _unit(width, width, (1, 3, 3))

    def forward(self, volumes: torch.Tensor) -> torch.Tensor:
        return self.spatial(volumes)


class Serial(Spatial):
    """P3D-A: T(S(x))."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.temporal = _unit(width, width, (3, 1, 1))

    def forward(self, volumes: torch.Tensor) -> torch.Tensor:
        return self.temporal(self.spatial(volumes))


class Parallel(Serial):
    """P3D-B: S(x) + T(x)."""

    def forward(self, volumes: torch.Tensor) -> torch.Tensor:
        return self.spatial(volumes) + self.temporal(volumes)


class Skipping(Serial):
    """P3D-C: S(x) + T(S(x))."""

    def forward(self, volumes: torch.Tensor) -> torch.Tensor:
        spatial = self.spatial(volumes)
        return spatial + self.temporal(spatial)


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, middle: type[Spatial]) -> None:
        super().__init__()
        outputs = EXPANSION * width
        self.branch = nn.Sequential(
            _unit(inputs, width, (1, 1, 1), stride),
            middle(width),
            convolution(width, outputs, (1, 1, 1)),
            closing_norm(outputs),
        )
        self.shortcut = nn.Identity() if inputs == outputs else _unit(inputs, outputs, (1, 1, 1), stride)[:-1]

    def forward(self, volumes: torch.Tensor) -> torch.Tensor:
        return functional.relu(self.shortcut(volumes) + self.branch(volumes))


class Network(Backbone):
    def __init__(self, params: ModelParams) -> None:
        super().__init__()
        self.stem = nn.Sequential(_unit(3, STEM_WIDTH, (1, 7, 7), stride=2), stem_pool())
        self.stages = nn.Sequential()
        middles = cycle([Serial, Parallel, Skipping])
        channels = STEM_WIDTH
        for number, depth in enumerate(STAGE_DEPTHS):
            width = STEM_WIDTH * 2**number
            # Time is halved before each stage: the published 16 frames are one by the last, which is plain 2D.
            stage = nn.Sequential(nn.MaxPool3d((2, 1, 1), ceil_mode=True))
            for block in range(depth):
                middle = Spatial if number == len(STAGE_DEPTHS) - 1 else next(middles)
                stage.append(Bottleneck(channels, width, 2 if number and not block else 1, middle))
                channels = EXPANSION * width
            self.stages.append(stage)
        self.average = GlobalAverage()
        self.clip_format = ClipFormat(params.frames or 16, params.size or 160)
        self.streams = (Stream("action", channels),)
        load_checkpoint(self, params, "P3D-63", classifier="fc")
        store_channels_last(self)

    def forward(self, clips: torch.Tensor) -> torch.Tensor:
        volumes = as_volumes(self.normalised(clips, IMAGENET_MEAN, IMAGENET_STD))
        return self.average(self.stages(self.stem(volumes)))
