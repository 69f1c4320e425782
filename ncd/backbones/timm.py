"""Any image encoder of timm, pooled over time."""

import torch

from ncd.backbones.params import ModelParams
from ncd.backbones.pooling import PooledImageEncoder
from ncd.backbones.timm_encoder import load_timm_encoder

DEFAULT_WEIGHTS = "timm/resnet18.a1_in1k"


class Network(PooledImageEncoder):
    def __init__(self, params: ModelParams) -> None:
        encoder = load_timm_encoder(params.weights or DEFAULT_WEIGHTS, params.size)
        super().__init__(params.frames, encoder.size, encoder.width, encoder.mean, encoder.std)
        self.encoder = encoder.network

    def encode(self, images: torch.Tensor) -> torch.Tensor:
        return self.encoder(images)
