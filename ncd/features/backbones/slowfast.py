"""SlowFast 8×8 R50 (Feichtenhofer et al. 2019). Layers have PyTorchVideo's names, so that its weights load."""

from collections import OrderedDict

import torch
from torch import nn
from torch.nn import functional

from ncd.errors import NcdError
from ncd.features.backbones.base import Backbone
from ncd.features.backbones.convolutions import (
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

KINETICS_MEAN = (0.45, 0.45, 0.45)
KINETICS_STD = (0.225, 0.225, 0.225)
SPEED_RATIO = 4  # α: fast frames for each slow one
WIDTH_RATIO = 8  # 1/β: slow channels for each fast one
LATERAL_RATIO = 2  # channels handed to the slow pathway for each fast one
STEM_WIDTH = 64
EXPANSION = 4
STAGE_DEPTHS = (3, 4, 6, 3)
SLOW_TIME_KERNELS = (1, 1, 3, 3)
FAST_TIME_KERNEL = 3


def _named(**layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(layers))


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, outputs: int, time_kernel: int, stride: int) -> None:
        super().__init__()
        width, strides, projects = outputs // EXPANSION, (1, stride, stride), inputs != outputs
        self.branch1_conv = convolution(inputs, outputs, (1, 1, 1), strides) if projects else nn.Identity()
        self.branch1_norm = nn.BatchNorm3d(outputs) if projects else nn.Identity()
        self.branch2 = _named(
            conv_a=convolution(inputs, width, (time_kernel, 1, 1)),
            norm_a=nn.BatchNorm3d(width),
            act_a=nn.ReLU(inplace=True),
            conv_b=convolution(width, width, (1, 3, 3), strides),
            norm_b=nn.BatchNorm3d(width),
            act_b=nn.ReLU(inplace=True),
            conv_c=convolution(width, outputs, (1, 1, 1)),
            norm_c=closing_norm(outputs),
        )

    def forward(self, volumes: torch.Tensor) -> torch.Tensor:
        return functional.relu(self.branch1_norm(self.branch1_conv(volumes)) + self.branch2(volumes))


class Stage(nn.Module):
    """Both pathways, and then the lateral connection from the fast one, if there is one."""

    def __init__(self, slow: nn.Module, fast: nn.Module, lateral: nn.Module | None) -> None:
        super().__init__()
        self.multipathway_blocks = nn.ModuleList([slow, fast])
        self.multipathway_fusion = lateral

    def forward(self, slow: torch.Tensor, fast: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        slow, fast = self.multipathway_blocks[0](slow), self.multipathway_blocks[1](fast)
        if self.multipathway_fusion is not None:
            slow = torch.cat([slow, self.multipathway_fusion(fast)], dim=1)
        return slow, fast


def _stem(outputs: int, time_kernel: int) -> nn.Module:
    layer = convolution(3, outputs, (time_kernel, 7, 7), (1, 2, 2))
    return _named(conv=layer, norm=nn.BatchNorm3d(outputs), activation=nn.ReLU(inplace=True), pool=stem_pool())


def _pathway(inputs: int, outputs: int, depth: int, time_kernel: int, stride: int) -> nn.Module:
    first = Bottleneck(inputs, outputs, time_kernel, stride)
    rest = (Bottleneck(outputs, outputs, time_kernel, 1) for _ in range(depth - 1))
    return _named(res_blocks=nn.Sequential(first, *rest))


def _lateral(fast_width: int) -> nn.Module:
    outputs = LATERAL_RATIO * fast_width
    layer = convolution(fast_width, outputs, (7, 1, 1), (SPEED_RATIO, 1, 1))
    return _named(conv_fast_to_slow=layer, norm=nn.BatchNorm3d(outputs), activation=nn.ReLU(inplace=True))


class Network(Backbone):
    def __init__(self, params: ModelParams) -> None:
        super().__init__()
        self.clip_format = ClipFormat(params.frames or 32, params.size or 224)
        if self.clip_format.frames % SPEED_RATIO:
            raise NcdError(f"model.frames must be a multiple of {SPEED_RATIO} for SlowFast, not {params.frames}")
        slow, fast = STEM_WIDTH, STEM_WIDTH // WIDTH_RATIO
        self.blocks = nn.ModuleList([Stage(_stem(slow, 1), _stem(fast, 5), _lateral(fast))])
        for number, (depth, time_kernel) in enumerate(zip(STAGE_DEPTHS, SLOW_TIME_KERNELS, strict=True)):
            outputs, stride = EXPANSION * STEM_WIDTH * 2**number, 2 if number else 1
            slow_pathway = _pathway(slow + LATERAL_RATIO * fast, outputs, depth, time_kernel, stride)
            fast_pathway = _pathway(fast, outputs // WIDTH_RATIO, depth, FAST_TIME_KERNEL, stride)
            slow, fast = outputs, outputs // WIDTH_RATIO
            lateral = _lateral(fast) if number < len(STAGE_DEPTHS) - 1 else None
            self.blocks.append(Stage(slow_pathway, fast_pathway, lateral))
        self.average = GlobalAverage()
        self.streams = (Stream("action", slow + fast),)
        load_checkpoint(self, params, "SlowFast 8×8 R50", classifier="blocks.6.proj")
        store_channels_last(self)

    def forward(self, clips: torch.Tensor) -> torch.Tensor:
        frames = self.normalised(clips, KINETICS_MEAN, KINETICS_STD)
        count = frames.shape[1]
        # From the first frame to the last, as the published weights saw them.
        slow_frames = torch.linspace(0, count - 1, count // SPEED_RATIO).long()
        slow, fast = as_volumes(frames[:, slow_frames]), as_volumes(frames)
        for stage in self.blocks:
            slow, fast = stage(slow, fast)
        return torch.cat([self.average(slow), self.average(fast)], dim=1)
