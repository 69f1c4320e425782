"""Training a whole backbone on clips from the shards."""

import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cache
from typing import cast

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
from ncd.training.batches import ClipBatch, decoded
from ncd.training.checkpoints import Checkpoints
from ncd.training.data import Encoder, TrainingSet
from ncd.training.global_batch import GlobalBatchNorm, gathered, own_share
from ncd.training.memory import clips_that_fit, memory_bytes, weight_bytes
from ncd.training.processes import is_rank_zero, rank_and_count
from ncd.video.shards import Shards

logger = logging.getLogger(__name__)

# With AdamW. Larger steps wipe out what pretrained weights know, a transformer's most of all.
SCRATCH_RATE, PRETRAINED_RATE, TRANSFORMER_RATE = 1e-3, 1e-4, 1e-5


def load_batch(
    shards: Shards,
    keys: Sequence[str],
    clip_format: ClipFormat,
    seeds: Sequence[int | None] | None,
    may_flip: bool = True,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """uint8 `[len(keys), *clip_format.shape]`: augmented from each clip's seed, or else plain."""
    batch = np.empty((len(keys), *clip_format.shape), np.uint8) if out is None else out

    def fill(rows: Sequence[int]) -> Sequence[int]:
        for row in rows:
            clip = shards[keys[row]]
            if seeds is None or seeds[row] is None:
                framing = plain_framing(clip.aspect, clip_format)
            else:
                generator = np.random.default_rng(seeds[row])
                framing = random_framing(clip.aspect, generator, clip_format.corner_crops)
            cut_clip(clip, framing.flipped_only_if(may_flip), clip_format, batch[row])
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
        streams = self.backbone.streams
        branches = dict.fromkeys(stream.branch for stream in streams)
        self.branch_widths = [sum(s.width for s in streams if s.branch == branch) for branch in branches]
        self._chunk_size = chunk_size
        # Neither is a plain number, which a checkpoint would carry to another card.
        self._fitting_sizes: dict[int, int] = {}  # by the number of processes
        self._expected_sizes: list[int] = []

    def expect(self, clip_count: int) -> None:
        """A batch of this size comes late in training. If a GPU has no room for it, the first step is to fail."""
        self._expected_sizes = [clip_count] if self._device.type == "cuda" else []

    def forward(self, clips: torch.Tensor | ClipBatch) -> torch.Tensor:
        # Only one chunk's activations are held at a time, yet the losses see the whole batch.
        # Chunks interleave, so that each one's batch statistics mix labelled and unlabelled clips.
        count = self._chunk_count(len(clips)) if torch.is_grad_enabled() else 1
        chunks = [np.arange(first, len(clips), count) for first in range(count)]
        rows = [chunk[own_share(len(chunk))] for chunk in chunks]
        shares = decoded([clips[own] for own in rows]) if isinstance(clips, ClipBatch) else [clips[own] for own in rows]
        if not self.training and count == 1:
            return self._shared_features(shares[0], len(clips))
        if self._expected_sizes:
            self._rehearse(self._expected_sizes.pop())
        # Dropout has its own random numbers, or shares of unequal size would put the processes' losses out of step.
        rank, processes = rank_and_count()
        seed = int(torch.randint(2**62, ())) + rank
        *earlier, last = ((shares[at], len(chunk), seed + at * processes) for at, chunk in enumerate(chunks))
        parts = [checkpoint(self._seeded_features, *c, use_reentrant=False, preserve_rng_state=False) for c in earlier]
        # The backward pass starts with the last chunk, whose activations can therefore stay.
        parts.append(self._seeded_features(*last))
        return torch.cat(parts)[np.concatenate(chunks).argsort()]

    def chunk_size(self) -> int:
        """The most clips that this process trains on at once."""
        if self._chunk_size:
            return self._chunk_size
        if (processes := rank_and_count()[1]) not in self._fitting_sizes:
            # Processes on a CPU share its memory.
            memory = memory_bytes(self._device) // (1 if self._device.type == "cuda" else processes)
            with _batch_norm(processes > 1):
                size = self._fitting_sizes[processes] = clips_that_fit(self.backbone, self._precision, memory)
            if is_rank_zero():
                logger.info("up to %d clips go through the backbone at once; train.chunk_size changes that", size)
        return self._fitting_sizes[processes]

    @property
    def _device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def _precision(self) -> torch.dtype:
        # Not on a CPU, where the bfloat16 gradient of a small 3D convolution is now and then garbage (torch 2.14).
        return PRECISIONS[precision_name(self._device)] if self._device.type == "cuda" else torch.float32

    def _chunk_count(self, clip_count: int) -> int:
        return -(-clip_count // (self.chunk_size() * rank_and_count()[1]))

    def _rehearse(self, clip_count: int) -> None:
        """Take the memory that such a batch will take, and leave no trace in the network."""
        size, statistics = -(-clip_count // self._chunk_count(clip_count)), [each.clone() for each in self.buffers()]
        # For the summed gradient and the optimiser's two moments, which are not there yet.
        ballast = torch.empty(3 * weight_bytes(self.backbone), dtype=torch.uint8, device=self._device)
        blank = ballast.new_zeros(len(range(size)[own_share(size)]), *self.backbone.clip_format.shape)
        weights = [weight for weight in self.parameters() if weight.requires_grad]
        torch.autograd.grad(self._seeded_features(blank, size, 0).sum(), weights, allow_unused=True)
        for buffer, before in zip(self.buffers(), statistics, strict=True):
            buffer.copy_(before)

    def _seeded_features(self, share: torch.Tensor, size: int, seed: int) -> torch.Tensor:
        with torch.random.fork_rng([self._device] if self._device.type == "cuda" else []):
            torch.manual_seed(seed)
            return self._shared_features(share, size)

    def _shared_features(self, share: torch.Tensor, size: int) -> torch.Tensor:
        """The features of `size` clips, from this process's share of their pixels."""
        with _batch_norm(len(share) < size):
            # Pixels reach the device by chunk, so its memory does not grow with the batch.
            features = self._features(share.to(self._device, non_blocking=self._device.type == "cuda"))
        return gathered(features, size)

    def _features(self, clips: torch.Tensor) -> torch.Tensor:
        precision = self._precision
        with nullcontext() if precision == torch.float32 else torch.autocast("cuda", precision):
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

    def __post_init__(self) -> None:
        # Methods solve in float64, which Apple's GPUs lack.
        if self.device.type == "mps":
            self.device = torch.device("cpu")

    @property
    def inference_batch_size(self) -> int:
        return self.chunk_size or 32

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: np.ndarray) -> "ClipInputs":
        return replace(self, keys=[self.keys[row] for row in rows])

    def plain(self, rows: np.ndarray) -> torch.Tensor:
        return self._batch(rows, [None] * len(rows))

    def augmented(self, rows: np.ndarray, generator: np.random.Generator, copies: int = 1) -> torch.Tensor:
        return self._batch(np.tile(rows, copies), generator.integers(2**63, size=len(rows) * copies).tolist())

    def new_encoder(self, data: TrainingSet, view_whitening: float = 0.0) -> BackboneEncoder:
        encoder = BackboneEncoder(self.recipe.model, self.chunk_size).to(self.device)
        encoder.checkpoints = self.checkpoints_for(data) if self.checkpoints_for else None
        return encoder

    def _batch(self, rows: np.ndarray, seeds: Sequence[int | None]) -> torch.Tensor:
        keys, shape = tuple(self.keys[row] for row in rows), _clip_format(self.recipe.model).shape
        return cast(torch.Tensor, ClipBatch(keys, tuple(seeds), shape, self.device, self._fill))

    def _fill(self, batch: ClipBatch, out: np.ndarray) -> None:
        clip_format, may_flip = _clip_format(self.recipe.model), self.recipe.embed.mirror_invariant
        load_batch(self.shards, batch.keys, clip_format, batch.seeds, may_flip, out)


def _batch_norm(is_shared: bool) -> AbstractContextManager[object]:
    return GlobalBatchNorm() if is_shared else nullcontext()


def _suited_rate(backbone: Backbone, is_pretrained: bool) -> float:
    if not is_pretrained:
        return SCRATCH_RATE
    attends = any("attention" in type(layer).__name__.lower() for layer in backbone.modules())
    return TRANSFORMER_RATE if attends else PRETRAINED_RATE


@cache
def _clip_format(model: ModelParams) -> ClipFormat:
    with torch.random.fork_rng(devices=[]):
        return build_backbone(model).clip_format
