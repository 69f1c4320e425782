"""Training a whole backbone on clips from the shards."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import torch
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from ncd.core.device import PRECISIONS, precision_name
from ncd.core.parallel import map_batches
from ncd.features.backbones.base import Backbone, build_backbone
from ncd.features.framing import ClipFormat, cut_clip, plain_framing, random_framing
from ncd.features.settings import ModelParams, Recipe
from ncd.features.weights import weights_name
from ncd.training.checkpoints import Checkpoints
from ncd.training.data import Encoder, TrainingSet
from ncd.training.global_batch import GlobalBatchNorm, gathered, own_share
from ncd.training.processes import rank_and_count
from ncd.video.shards import Shards

# With AdamW. Larger steps wipe out what pretrained weights know, a transformer's most of all.
SCRATCH_RATE, PRETRAINED_RATE, TRANSFORMER_RATE = 1e-3, 1e-4, 1e-5


def load_batch(
    shards: Shards, keys: Sequence[str], clip_format: ClipFormat, seeds: Sequence[int] | None, may_flip: bool = True
) -> np.ndarray:
    """uint8 `[len(keys), *clip_format.shape]`: augmented from each clip's seed, or else plain."""
    batch = np.empty((len(keys), *clip_format.shape), np.uint8)

    def fill(rows: Sequence[int]) -> Sequence[int]:
        for row in rows:
            clip = shards[keys[row]]
            if seeds is None:
                framing = plain_framing(clip.aspect, clip_format)
            else:
                generator = np.random.default_rng(seeds[row])
                framing = random_framing(clip.aspect, generator, clip_format.corner_crops)
            cut_clip(clip, replace(framing, flip=framing.flip and may_flip), clip_format, batch[row])
        return rows

    for _ in map_batches(fill, range(len(keys)), len(keys)):
        pass
    return batch


class BackboneEncoder(Encoder):
    def __init__(self, model: ModelParams, chunk_size: int | None) -> None:
        super().__init__()
        self.backbone = build_backbone(model)
        self.checkpoints: Checkpoints | None = None
        self.learning_rate = _suited_rate(self.backbone, is_pretrained=bool(weights_name(model)))
        self._chunk_size = chunk_size
        streams = self.backbone.streams
        branches = dict.fromkeys(stream.branch for stream in streams)
        self.branch_widths = [sum(s.width for s in streams if s.branch == branch) for branch in branches]

    def forward(self, clips: torch.Tensor) -> torch.Tensor:
        if not self.training:
            return self._in_chunks(clips)
        # Dropout has its own random numbers, or shares of unequal size would put the processes' losses out of step.
        seed = int(torch.randint(2**62, ()))
        with torch.random.fork_rng([clips.device] if clips.is_cuda else []):
            torch.manual_seed(seed + rank_and_count()[0])
            return self._in_chunks(clips)

    def _in_chunks(self, clips: torch.Tensor) -> torch.Tensor:
        at_once = self._chunk_size * rank_and_count()[1] if self._chunk_size else len(clips)
        if len(clips) <= at_once or not torch.is_grad_enabled():
            return self._shared_features(clips)
        # Only one chunk's activations are held at a time, yet the losses see the whole batch.
        # Chunks interleave, so that each one's batch statistics mix labelled and unlabelled clips.
        count = -(-len(clips) // at_once)
        chunks = [torch.arange(first, len(clips), count) for first in range(count)]
        parts = [checkpoint(self._shared_features, clips[chunk], use_reentrant=False) for chunk in chunks]
        return torch.cat(parts)[torch.cat(chunks).argsort()]

    def _shared_features(self, clips: torch.Tensor) -> torch.Tensor:
        share = clips[own_share(len(clips))]
        with GlobalBatchNorm() if len(share) < len(clips) else nullcontext():
            features = self._features(share)
        return gathered(features, len(clips))

    def _features(self, clips: torch.Tensor) -> torch.Tensor:
        precision = PRECISIONS[precision_name(clips.device)]
        # Not on a CPU, where the bfloat16 gradient of a small 3D convolution is now and then garbage (torch 2.14).
        with torch.autocast(clips.device.type, precision, enabled=clips.is_cuda and precision != torch.float32):
            branches = self.backbone(clips).float().split(self.branch_widths, dim=1)
        # Centred and of unit length, as cached features are, so that one learning rate suits the heads of both.
        unit = [functional.layer_norm(branch, branch.shape[1:]) / branch.shape[1] ** 0.5 for branch in branches]
        return torch.cat(unit, dim=1) / len(unit) ** 0.5


@dataclass
class ClipInputs:
    """Clips in the shards, by key. A method that is fitted to these trains the recipe's backbone end to end."""

    shards: Shards
    keys: list[str]
    recipe: Recipe
    device: torch.device
    chunk_size: int | None = None
    checkpoints_for: Callable[[TrainingSet], Checkpoints] | None = None

    @property
    def inference_batch_size(self) -> int:
        return self.chunk_size or 32

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: np.ndarray) -> "ClipInputs":
        return replace(self, keys=[self.keys[row] for row in rows])

    def plain(self, rows: np.ndarray) -> torch.Tensor:
        return self._load(rows, None)

    def augmented(self, rows: np.ndarray, generator: np.random.Generator, copies: int = 1) -> torch.Tensor:
        return self._load(np.tile(rows, copies), generator.integers(2**63, size=len(rows) * copies).tolist())

    def new_encoder(self, data: TrainingSet, view_whitening: float = 0.0) -> BackboneEncoder:
        encoder = BackboneEncoder(self.recipe.model, self.chunk_size).to(self.device)
        encoder.checkpoints = self.checkpoints_for(data) if self.checkpoints_for else None
        return encoder

    def _load(self, rows: np.ndarray, seeds: list[int] | None) -> torch.Tensor:
        # Each process decodes its share, but gets the whole batch, which a method may then cut and join freely.
        share = own_share(len(rows))
        keys = [self.keys[row] for row in rows[share]]
        clip_format, may_flip = _clip_format(self.recipe.model), self.recipe.embed.mirror_invariant
        batch = load_batch(self.shards, keys, clip_format, seeds and seeds[share], may_flip)
        return gathered(torch.from_numpy(batch).to(self.device), len(rows))


def _suited_rate(backbone: Backbone, is_pretrained: bool) -> float:
    if not is_pretrained:
        return SCRATCH_RATE
    attends = any("attention" in type(layer).__name__.lower() for layer in backbone.modules())
    return TRANSFORMER_RATE if attends else PRETRAINED_RATE


@cache
def _clip_format(model: ModelParams) -> ClipFormat:
    with torch.random.fork_rng(devices=[]):
        return build_backbone(model).clip_format
