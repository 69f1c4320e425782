"""V-JEPA 2 (Assran et al. 2025): a video transformer that learned to predict hidden parts of moving pictures."""

from typing import Any

import torch

from ncd.errors import NcdError
from ncd.features.backbones.base import CHANGE_WEIGHT, IMAGENET_MEAN, IMAGENET_STD, Backbone, change_over_time
from ncd.features.backbones.loading import refusing_bad_weights
from ncd.features.framing import ClipFormat
from ncd.features.settings import ModelParams
from ncd.features.streams import Stream
from ncd.features.weights import DEFAULT_WEIGHTS, pretrained_folder


class Network(Backbone):
    """Weights with a classifier also give what its attentive pooler reads from the tokens."""

    def __init__(self, params: ModelParams) -> None:
        super().__init__()
        self.encoder, self.pooler = _load(params.weights or DEFAULT_WEIGHTS["vjepa2"], params.size)
        config = self.encoder.config
        self.clip_format = ClipFormat(params.frames or config.frames_per_clip, config.crop_size)
        for name, step in (("frames", config.tubelet_size), ("size", config.patch_size)):
            if (value := getattr(self.clip_format, name)) % step:
                raise NcdError(f"model.{name} must be a multiple of {step} for these V-JEPA 2 weights, not {value}")
        self.streams = (
            # Beside the pooler, which has learned to look past the scene, the plain mean mostly adds it back.
            Stream("tokens", config.hidden_size, weight=0.1 if self.pooler else 1.0),
            Stream("tokens_change", config.hidden_size, weight=CHANGE_WEIGHT),
            *([Stream("action", config.hidden_size)] if self.pooler else []),
        )

    def forward(self, clips: torch.Tensor) -> torch.Tensor:
        videos = self.normalised(clips, IMAGENET_MEAN, IMAGENET_STD).permute(0, 1, 4, 2, 3)
        tokens = self.encoder(videos).last_hidden_state
        moments = tokens.float().unflatten(1, (clips.shape[1] // self.encoder.config.tubelet_size, -1)).mean(dim=2)
        pooled = [self.pooler(tokens).float()] if self.pooler else []
        return torch.cat([moments.mean(dim=1), change_over_time(moments), *pooled], dim=1)


def _load(name: str, size: int | None) -> tuple[Any, Any]:
    folder = pretrained_folder(name)
    from transformers import AutoConfig, VJEPA2ForVideoClassification, logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    with refusing_bad_weights(name, "V-JEPA 2"):
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if config.model_type != "vjepa2":
            raise ValueError(f"its model type is {config.model_type}")
        # The rotary positions are laid out on a grid of this size.
        config.crop_size = size or config.crop_size
        loaded: Any = VJEPA2ForVideoClassification.from_pretrained(
            folder, config=config, dtype=torch.float32, output_loading_info=True
        )
        model, missing = loaded[0].train(), loaded[1]["missing_keys"]
        if unfilled := [key for key in missing if key.startswith("vjepa2.encoder.")]:
            raise ValueError(f"{min(unfilled)} is missing")
    return model.vjepa2.encoder, None if any(key.startswith("pooler.") for key in missing) else model.pooler
