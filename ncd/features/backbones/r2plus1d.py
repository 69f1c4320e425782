"""R(2+1)D-18 (Tran et al. 2018), from torchvision."""

from collections.abc import Sequence

import torch
from torch import nn
from torchvision.models.video import r2plus1d_18

from ncd.features.backbones.base import Backbone
from ncd.features.backbones.convolutions import GlobalAverage, as_volumes, convolution, store_channels_last
from ncd.features.backbones.loading import load_checkpoint
from ncd.features.framing import ClipFormat
from ncd.features.settings import ModelParams
from ncd.features.streams import Stream

KINETICS_MEAN = (0.43216, 0.394666, 0.37645)
KINETICS_STD = (0.22803, 0.22145, 0.216989)
# As shares of the 8-bit range, of which ordinary motion uses little.
FLOW_MEAN, FLOW_STD = 0.5, 0.025


class Network(Backbone):
    def __init__(self, params: ModelParams) -> None:
        super().__init__()
        self.resnet = r2plus1d_18()
        self.clip_format = ClipFormat(params.frames or 16, params.size or 112, flow_stack=int(params.flow_channels))
        self.streams = (Stream("action", self.resnet.fc.in_features),)
        self.resnet.avgpool = GlobalAverage()
        self.resnet.fc = nn.Identity()
        self._levels: tuple[Sequence[float], Sequence[float]] = KINETICS_MEAN, KINETICS_STD
        if params.flow_channels:
            self.resnet.stem[0] = convolution(5, self.resnet.stem[0].out_channels, (1, 7, 7), (1, 2, 2))
            self._levels = (*KINETICS_MEAN, FLOW_MEAN, FLOW_MEAN), (*KINETICS_STD, FLOW_STD, FLOW_STD)
        load_checkpoint(self.resnet, params, "R(2+1)D-18", classifier="fc")
        store_channels_last(self)

    def forward(self, clips: torch.Tensor) -> torch.Tensor:
        return self.resnet(as_volumes(self.normalised(clips, *self._levels)))
