"""A frozen backbone and the flow stream, run on several framings of each clip."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from ncd.core.device import PRECISIONS
from ncd.features.backbones.base import build_backbone
from ncd.features.framing import Framing, centre_square, cut_clip, random_framing
from ncd.features.motion import MOTION_STREAMS, actor_box, actor_flow, describe_motion
from ncd.features.overlays import without_overlays
from ncd.features.settings import Recipe
from ncd.features.weights import weights_name
from ncd.video.clip import Clip

ACTOR_MARGINS = (1.3, 1.15, 1.5)


class Extractor:
    def __init__(self, recipe: Recipe, device: torch.device, precision: str) -> None:
        # A backbone frozen without pretrained weights must still be the same one each time.
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            backbone = build_backbone(recipe.model)
        self.random_weights = None if weights_name(recipe.model) else tensors_checksum(backbone)
        self._backbone = backbone.to(device, PRECISIONS[precision]).eval()
        self._params, self._flow = recipe.embed, recipe.flow
        self._device = device
        self.streams = self._backbone.streams + (MOTION_STREAMS if recipe.embed.motion else ())

    def __call__(self, clips: Sequence[Clip]) -> np.ndarray:
        """float16 `[clips, variants, sum of the streams' widths]`."""
        clip_format = self._backbone.clip_format
        pixels = np.empty((len(clips), self._params.variants, *clip_format.shape), np.uint8)
        motion = []
        if self._params.ignore_overlays:
            clips = [without_overlays(clip, self._flow) for clip in clips]
        for clip, variants in zip(clips, pixels, strict=True):
            flow = actor_flow(clip)
            actors = [actor_box(flow, margin) for margin in ACTOR_MARGINS]
            for variant, out in enumerate(variants):
                framing = self._framing(clip, actors[0], variant)
                framing = replace(framing, flip=framing.flip and self._params.mirror_invariant)
                cut_clip(clip, framing, clip_format, out)
                if self._params.motion:
                    actor = replace(actors[variant % len(actors)], phase=framing.phase)
                    motion.append(describe_motion(clip, flow, actor, self._params.mirror_invariant))
        with torch.inference_mode():
            appearance = self._backbone(torch.from_numpy(pixels).flatten(0, 1).to(self._device))
        parts = [appearance.float().cpu().numpy(), *([np.stack(motion)] if motion else [])]
        return np.concatenate(parts, axis=1).astype(np.float16).reshape(*pixels.shape[:2], -1)

    def _framing(self, clip: Clip, actor: Framing, variant: int) -> Framing:
        """Close on the actor, the whole frame mirrored, the centre, then random; each on other frames."""
        fixed = [replace(actor, phase=0.1), Framing(flip=True, phase=0.9), centre_square(clip.aspect)]
        if variant < len(fixed):
            return fixed[variant]
        return random_framing(clip.aspect, np.random.default_rng(variant), self._backbone.clip_format.corner_crops)


def tensors_checksum(network: torch.nn.Module) -> str:
    checksum = hashlib.sha256()
    for tensor in network.state_dict().values():
        checksum.update(tensor.cpu().numpy().tobytes())
    return checksum.hexdigest()
