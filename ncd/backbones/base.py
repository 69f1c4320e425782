"""What every backbone offers."""

from collections.abc import Sequence
from importlib import import_module

import torch
from torch import nn

from ncd.backbones.params import ModelParams
from ncd.features.streams import Stream
from ncd.shards.cutting import ClipFormat

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


class Backbone(nn.Module):
    """Takes uint8 clips `[B, *clip_format.shape]` and gives its streams joined, `[B, sum of their widths]`."""

    clip_format: ClipFormat
    streams: tuple[Stream, ...]

    def normalised(self, clips: torch.Tensor, mean: Sequence[float], std: Sequence[float]) -> torch.Tensor:
        """The uint8 `clips`, channels last, as floats of the weights' type."""
        scale = 1 / (255 * torch.tensor(std, device=clips.device))
        shift = -255 * torch.tensor(mean, device=clips.device) * scale
        return torch.addcmul(shift, clips, scale).to(next(self.parameters()).dtype)


def build_backbone(params: ModelParams) -> Backbone:
    """Each backbone is the `Network` of its own module, so that a stage imports only the one it uses."""
    backbone: Backbone = import_module(f"ncd.backbones.{params.backbone}").Network(params)
    return backbone
