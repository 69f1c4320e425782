"""A frozen backbone and the flow stream, run on several framings of each clip."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice, repeat

import numpy as np
import torch

from ncd.core.device import PRECISIONS, precision_name
from ncd.core.device_queue import DeviceQueue
from ncd.features.actor import MAX_FLOW_FIELDS, Movement, actor_box, steadied_flow
from ncd.features.backbones.base import build_backbone
from ncd.features.framing import Framing, centre_square, cut_clip, random_framing
from ncd.features.int8 import use_int8
from ncd.features.motion import TIME_BINS, MotionPatterns, cut_motion, in_time_bins, motion_grid
from ncd.features.overlays import without_overlays
from ncd.features.settings import TRANSFORMERS, Recipe
from ncd.features.weights import weights_name
from ncd.video.clip import Clip

INT8 = "int8"
FIXED_FRAMINGS = 3
# A close and a wider box: the margin around the motion, and how much is added to the least share of the frame.
ACTOR_BOXES = ((1.6, 0.0), (1.9, 0.2))
# The width and the sharpness of the motion patterns, by `embed.version`.
PATTERNS = {1: (1024, 3.0), 2: (2048, 2.7)}
# Of all the frames in one batch on a GPU: 128 clips at the default settings.
PIXELS_A_BATCH = 1024 * 160**2


# One clip as the networks take it, with an entry for each framing: its pixels, then any motion crops and grids.
Cuts = tuple[np.ndarray, ...]


class Extractor:
    """Threads may share one. Each cuts its own clips, and on a GPU these then join one queue."""

    def __init__(self, recipe: Recipe, device: torch.device, precision: str) -> None:
        # A backbone frozen without pretrained weights must still be the same one each time.
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            backbone = build_backbone(recipe.model)
        self.random_weights = None if weights_name(recipe.model) else tensors_checksum(backbone)
        if precision == INT8:
            use_int8(backbone)
        self._backbone = backbone.to(device, PRECISIONS.get(precision, torch.float32)).eval()
        self._format = backbone.clip_format if recipe.embed.version == 1 else backbone.frozen_format
        self._patterns = MotionPatterns(*PATTERNS[recipe.embed.version], recipe.embed.mirror_invariant).to(device)
        self._recipe, self._device = recipe, device
        self._queue = DeviceQueue(self._describe, PIXELS_A_BATCH)
        self.streams = backbone.streams + (self._patterns.streams if recipe.embed.motion else ())

    def __call__(self, clips: Sequence[Clip]) -> np.ndarray:
        """float16 `[clips, variants, sum of the streams' widths]`."""
        cuts = map(self._cut, clips)
        if self._device.type == "cpu":
            # One clip keeps a core busy, and its digits then never depend on its neighbours.
            return np.concatenate([self._describe([each]) for each in cuts])
        queued = [self._queue.submit(each, each[0][..., 0].size) for each in cuts]
        return np.stack([features.result() for features in queued])

    def _cut(self, clip: Clip) -> Cuts:
        params = self._recipe.embed
        if params.ignore_overlays:
            clip = without_overlays(clip, self._recipe.flow)
        chance = [
            random_framing(clip.aspect, np.random.default_rng(variant), self._format.corner_crops)
            for variant in range(FIXED_FRAMINGS, params.variants)
        ]
        flow, framings, motions = (_released_look if params.version == 1 else _look)(clip, chance)
        pixels = np.empty((params.variants, *self._format.shape), np.uint8)
        for framing, out in zip(framings, pixels, strict=False):
            cut_clip(clip, framing.flipped_only_if(params.mirror_invariant), self._format, out)
        if not params.motion:
            return (pixels,)
        grid = np.tile(motion_grid(flow, params.mirror_invariant), (params.variants, 1))
        return pixels, np.stack(list(islice(motions, params.variants))), grid

    @torch.inference_mode()
    def _describe(self, cuts: Sequence[Cuts]) -> np.ndarray:
        pixels, *motion = (torch.from_numpy(np.concatenate(each)).to(self._device) for each in zip(*cuts, strict=True))
        parts = [self._backbone(pixels).float()]
        if motion:
            crops, grids = motion
            parts += [self._patterns(crops), grids]
        return torch.cat(parts, dim=1).half().unflatten(0, (len(cuts), -1)).cpu().numpy()


def frozen_precision(recipe: Recipe, device: torch.device) -> str:
    """As `precision_name`, but a transformer takes int8 where a CPU would otherwise be left with float32."""
    is_suited = recipe.embed.version > 1 and recipe.model.backbone in TRANSFORMERS
    has_kernels = device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return precision_name(device, INT8 if is_suited and has_kernels else "float32")


def _look(clip: Clip, chance: list[Framing]) -> tuple[np.ndarray, list[Framing], Iterator[np.ndarray]]:
    """The flow, the framings and their motion: close on the actor, wider and mirrored, the centre, then by chance."""
    movement = Movement.of(clip)
    close, wide = (movement.box(*box) for box in ACTOR_BOXES)
    framings = [replace(close, phase=0.3), replace(wide, phase=0.7, flip=True), centre_square(clip.aspect), *chance]
    return movement.flow, framings, cycle(cut_motion(movement.flow, movement.frames, box) for box in (close, wide))


def _released_look(clip: Clip, chance: list[Framing]) -> tuple[np.ndarray, list[Framing], Iterator[np.ndarray]]:
    """`_look` for version 1, on which the models of ncd 0.1 rest."""
    flow = steadied_flow(clip, Framing().positions(clip.flow_count, min(clip.flow_count, MAX_FLOW_FIELDS)))
    speed = np.sqrt(np.square(flow).sum(axis=1)).mean(axis=0)
    boxes = [actor_box(np.maximum(speed - np.median(speed), 0) ** 2, margin, 0.55) for margin in (1.3, 1.15, 1.5)]
    framings = [replace(boxes[0], phase=0.1), Framing(flip=True, phase=0.9), centre_square(clip.aspect), *chance]
    frames = (list(map(clip.frame, framing.positions(clip.frame_count, TIME_BINS))) for framing in framings)
    return flow, framings, map(cut_motion, repeat(in_time_bins(flow)), frames, cycle(boxes))


def tensors_checksum(network: torch.nn.Module) -> str:
    checksum = hashlib.sha256()
    for tensor in network.state_dict().values():
        checksum.update(tensor.cpu().numpy().tobytes())
    return checksum.hexdigest()
