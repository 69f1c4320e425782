"""X-CLIP (Ni et al. 2022): CLIP's image encoder, with attention across frames, trained on Kinetics-400."""

from typing import Any

import torch

from ncd.errors import NcdError
from ncd.features.backbones.base import IMAGENET_MEAN, IMAGENET_STD, Backbone, as_images, change_over_time
from ncd.features.backbones.loading import refusing_bad_weights
from ncd.features.framing import ClipFormat
from ncd.features.settings import ModelParams
from ncd.features.streams import Stream
from ncd.features.weights import DEFAULT_WEIGHTS, pretrained_folder

# Two layers from the top, frames still differ by pose; at the top they have agreed on one Kinetics class.
POSE_LAYER = -3
# Of the side that it was trained at. That halves the cost, for a few points on wild footage.
FROZEN_SIDE_SHARE = 5 / 7


class Network(Backbone):
    def __init__(self, params: ModelParams) -> None:
        super().__init__()
        name = params.weights or DEFAULT_WEIGHTS["xclip"]
        folder = pretrained_folder(name)
        from transformers import XCLIPModel, logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        with refusing_bad_weights(name, "X-CLIP"):
            loaded: Any = XCLIPModel.from_pretrained(folder, output_loading_info=True)
        model, report = loaded
        if report["missing_keys"]:
            raise NcdError(f"model.weights: {name} is not an X-CLIP model")
        self.vision = model.vision_model
        self.vision.post_layernorm.requires_grad_(False)
        # Only the class token of the top layer is read.
        self.vision.encoder.layers[-1].mlp.register_forward_pre_hook(lambda _, tokens: tokens[0][:, :1])
        config = self.vision.config
        self.clip_format = ClipFormat(config.num_frames, params.size or config.image_size)
        if params.frames not in (None, config.num_frames):
            raise NcdError(f"these X-CLIP weights take {config.num_frames} frames; set model.frames to null")
        if self.clip_format.size % (patch := config.patch_size):
            raise NcdError(f"model.size must be a multiple of {patch} for these X-CLIP weights, not {params.size}")
        self._frozen_size = params.size or patch * round(FROZEN_SIDE_SHARE * config.image_size / patch)
        self.streams = (
            Stream("action", config.hidden_size, weight=1.0),
            Stream("pose", config.hidden_size, weight=0.1),
            Stream("pose_change", config.hidden_size, weight=0.3),
        )

    @property
    def frozen_format(self) -> ClipFormat:
        return ClipFormat(self.clip_format.frames, self._frozen_size)

    def forward(self, clips: torch.Tensor) -> torch.Tensor:
        frames = as_images(self.normalised(clips, IMAGENET_MEAN, IMAGENET_STD))
        layers = self.vision(
            pixel_values=frames, output_hidden_states=True, interpolate_pos_encoding=True
        ).hidden_states
        top, pose = (layers[at][:, 0].float().unflatten(0, clips.shape[:2]) for at in (-1, POSE_LAYER))
        return torch.cat([top.mean(dim=1), pose.mean(dim=1), change_over_time(pose)], dim=1)
