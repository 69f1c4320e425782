"""A frozen backbone and the flow stream, run on several framings of each clip."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from ncd.core.device import PRECISIONS
from ncd.features.backbones.base import build_backbone
from ncd.features.framing import Framing, centre_square, cut_clip, random_framing
from ncd.features.motion import MOTION_STREAMS, actor_box, actor_flow, describe_motion
from ncd.features.settings import EmbedParams, ModelParams
from ncd.video.clip import Clip

ACTOR_MARGINS = (1.3, 1.15, 1.5)


class Extractor:
    def __init__(self, model: ModelParams, params: EmbedParams, device: torch.device, precision: str) -> None:
        # A backbone frozen without pretrained weights must still be the same one each time.
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            self._backbone = build_backbone(model).to(device, PRECISIONS[precision]).eval()
        self._params = params
        self._device = device
        self.streams = self._backbone.streams + (MOTION_STREAMS if params.motion else ())

    def __call__(self, clips: Sequence[Clip]) -> np.ndarray:
        """float16 `[clips, variants, sum of the streams' widths]`."""
        clip_format = self._backbone.clip_format
        pixels = np.empty((len(clips), self._params.variants, *clip_format.shape), np.uint8)
        motion = []
        for clip, variants in zip(clips, pixels, strict=True):
            flow = actor_flow(clip)
            actors = [actor_box(flow, margin) for margin in ACTOR_MARGINS]
            for variant, out in enumerate(variants):
                framing = self._framing(clip, actors[0], variant)
                cut_clip(clip, framing, clip_format, out)
                if self._params.motion:
                    actor = replace(actors[variant % len(actors)], phase=framing.phase)
                    motion.append(describe_motion(clip, flow, actor))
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
