"""Stands in for R(2+1)D in a copy of the project: quick, yet with batch norm, dropout and an unused layer."""

import os
import signal

from torch import nn

from ncd.features.backbones.base import Backbone
from ncd.features.backbones.convolutions import as_volumes, store_channels_last
from ncd.features.framing import ClipFormat
from ncd.features.streams import Stream

FORMAT = ClipFormat(2, 16)


class Network(Backbone):
    def __init__(self, params):
        super().__init__()
        self.clip_format = FORMAT
        self.streams = (Stream("action", 32),)
        self.layers = nn.Sequential(
            nn.Conv3d(3, 8, 3, padding=1, bias=False),
            nn.BatchNorm3d(8),
            nn.Tanh(),
            nn.AdaptiveAvgPool3d((1, 2, 2)),
            nn.Flatten(),
            nn.Dropout(float(os.environ.get("DROPOUT", 0))),
        )
        self.unused = nn.Linear(1, 1)
        self.batches = []
        store_channels_last(self)

    def forward(self, clips):
        if self.training and not clips.is_meta:
            self.batches.append(len(clips))
            print(f"rank {os.environ.get('RANK', 0)} encodes {len(clips)}", flush=True)
            if str(len(self.batches)) == os.environ.get("DIE_AT_BATCH"):
                os.kill(os.getpid(), signal.SIGKILL)
        return self.layers(as_volumes(self.normalised(clips, [0.5] * 3, [0.25] * 3)))
