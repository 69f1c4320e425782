"""The two-stream Temporal Segment Network (Wang et al. 2016), on any image encoder of timm."""

from copy import deepcopy
from statistics import fmean

import torch
from torch import nn

from ncd.errors import NcdError
from ncd.features.backbones.base import Backbone, as_images
from ncd.features.backbones.timm import TimmEncoder, load_timm_encoder
from ncd.features.framing import ClipFormat
from ncd.features.settings import ModelParams
from ncd.features.streams import Stream
from ncd.features.weights import DEFAULT_WEIGHTS

DEFAULT_SEGMENTS = 3
STACKED_FIELDS = 5
FLOW_CHANNELS = 2 * STACKED_FIELDS
ZERO_FLOW_LEVEL_SHARE = 0.5


class Network(Backbone):
    def __init__(self, params: ModelParams) -> None:
        super().__init__()
        encoder = load_timm_encoder(params.weights or DEFAULT_WEIGHTS["tsn"], params.size)
        self.rgb = encoder.network
        self.flow = _flow_network(encoder)
        self.clip_format = ClipFormat(params.frames or DEFAULT_SEGMENTS, encoder.size, STACKED_FIELDS, True)
        self.streams = tuple(Stream(branch, encoder.width, branch=branch) for branch in ("rgb", "flow"))
        self._rgb_levels = encoder.mean, encoder.std
        self._flow_levels = [ZERO_FLOW_LEVEL_SHARE], [fmean(encoder.std)]

    def forward(self, clips: torch.Tensor) -> torch.Tensor:
        rgb = self.rgb(as_images(self.normalised(clips[..., :3], *self._rgb_levels)))
        flow = self.flow(as_images(self.normalised(clips[..., 3:], *self._flow_levels)))
        # Under a linear classifier, the mean of the segments' features gives TSN's mean of their scores.
        return torch.cat([rgb, flow], dim=1).float().unflatten(0, clips.shape[:2]).mean(dim=1)


def _flow_network(encoder: TimmEncoder) -> nn.Module:
    """Cross-modality initialisation: each flow channel gets the mean of the three colours' kernels."""
    network = deepcopy(encoder.network)
    layers = [layer for name, layer in network.named_modules() if name in encoder.first_layers]
    convolutions = [layer for layer in layers if isinstance(layer, nn.Conv2d) and layer.weight.shape[1] == 3]
    if not layers or layers != convolutions:
        raise NcdError("model.weights: tsn needs an encoder whose first layer is a convolution of the three colours")
    for layer in convolutions:
        kernels = layer.weight.detach().mean(dim=1, keepdim=True).repeat(1, FLOW_CHANNELS, 1, 1)
        layer.weight = nn.Parameter(kernels.contiguous(memory_format=torch.channels_last))
        layer.in_channels = FLOW_CHANNELS
    return network
