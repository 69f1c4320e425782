"""DINOv2 (Oquab et al. 2023): each frame's class token, pooled over time."""

from typing import Any

import torch

from ncd.errors import NcdError
from ncd.features.backbones.base import IMAGENET_MEAN, IMAGENET_STD, PooledImageEncoder
from ncd.features.backbones.loading import refusing_bad_weights
from ncd.features.settings import ModelParams
from ncd.features.weights import DEFAULT_WEIGHTS, pretrained_folder

DEFAULT_PATCHES_A_SIDE = 16
MODEL_TYPES = ("dinov2", "dinov2_with_registers")


class Network(PooledImageEncoder):
    def __init__(self, params: ModelParams) -> None:
        encoder = _load(params.weights or DEFAULT_WEIGHTS["dinov2"])
        patch = encoder.config.patch_size
        size = params.size or DEFAULT_PATCHES_A_SIDE * patch
        if size % patch:
            raise NcdError(f"model.size must be a multiple of {patch} for these DINOv2 weights, not {size}")
        super().__init__(params.frames, size, encoder.config.hidden_size, IMAGENET_MEAN, IMAGENET_STD)
        # Only pretraining uses the mask token, and DDP would wait for its gradient.
        encoder.embeddings.mask_token.requires_grad_(False)
        self.encoder = encoder.train()

    def encode(self, images: torch.Tensor) -> torch.Tensor:
        return self.encoder(pixel_values=images).pooler_output


def _load(name: str) -> Any:
    folder = pretrained_folder(name)
    from transformers import AutoConfig, AutoModel, logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    with refusing_bad_weights(name, "DINOv2"):
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if config.model_type not in MODEL_TYPES:
            raise ValueError(f"its model type is {config.model_type}")
        encoder, report = AutoModel.from_pretrained(
            folder, config=config, dtype=torch.float32, output_loading_info=True, ignore_mismatched_sizes=True
        )
        if unfilled := [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]:
            raise ValueError(f"{min(unfilled)} is missing or has another shape")
    return encoder
