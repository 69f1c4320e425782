"""Training a whole backbone on clips from the shards."""

from collections.abc import Callable
from contextlib import nullcontext

import numpy as np
import torch
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from ncd.backbones.base import build_backbone
from ncd.backbones.params import ModelParams
from ncd.hardware import PRECISIONS, precision_name
from ncd.shards.loader import load_batch
from ncd.shards.reader import Shards
from ncd.training.checkpoints import Checkpoints
from ncd.training.data import Encoder, TrainingSet
from ncd.training.global_batch import GlobalBatchNorm, gathered, own_share
from ncd.training.processes import rank_and_count


class BackboneEncoder(Encoder):
    def __init__(self, model: ModelParams, chunk_size: int | None) -> None:
        super().__init__()
        self.backbone = build_backbone(model)
        self.checkpoints: Checkpoints | None = None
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


class ClipInputs:
    def __init__(
        self,
        shards: Shards,
        model: ModelParams,
        chunk_size: int | None,
        device: torch.device,
        checkpoints_for: Callable[[TrainingSet], Checkpoints] | None = None,
    ) -> None:
        self.keys = shards.keys
        self.device = device
        self.inference_batch_size = chunk_size or 32
        self._shards = shards
        self._model = model
        self._chunk_size = chunk_size
        self._checkpoints_for = checkpoints_for
        self._format = build_backbone(model).clip_format

    def plain(self, rows: np.ndarray) -> torch.Tensor:
        return self._load(rows, None)

    def augmented(self, rows: np.ndarray, generator: np.random.Generator, copies: int = 1) -> torch.Tensor:
        return self._load(np.tile(rows, copies), generator.integers(2**63, size=len(rows) * copies).tolist())

    def new_encoder(self, data: TrainingSet, view_whitening: float = 0.0) -> BackboneEncoder:
        encoder = BackboneEncoder(self._model, self._chunk_size).to(self.device)
        encoder.checkpoints = self._checkpoints_for(data) if self._checkpoints_for else None
        return encoder

    def _load(self, rows: np.ndarray, seeds: list[int] | None) -> torch.Tensor:
        # Each process decodes its share, but gets the whole batch, which a method may then cut and join freely.
        share = own_share(len(rows))
        batch = load_batch(self._shards, [self.keys[row] for row in rows[share]], self._format, seeds and seeds[share])
        return gathered(torch.from_numpy(batch).to(self.device), len(rows))
