"""Training a whole backbone on clips from the shards."""

import numpy as np
import torch
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from ncd.backbones.base import build_backbone
from ncd.backbones.params import ModelParams
from ncd.hardware import PRECISIONS, precision_name
from ncd.shards.loader import load_batch
from ncd.shards.reader import Shards
from ncd.training.data import Encoder, TrainingSet


class BackboneEncoder(Encoder):
    def __init__(self, model: ModelParams, chunk_size: int | None) -> None:
        super().__init__()
        self.backbone = build_backbone(model)
        self._chunk_size = chunk_size
        streams = self.backbone.streams
        branches = dict.fromkeys(stream.branch for stream in streams)
        self.branch_widths = [sum(s.width for s in streams if s.branch == branch) for branch in branches]

    def forward(self, clips: torch.Tensor) -> torch.Tensor:
        if not self._chunk_size or len(clips) <= self._chunk_size or not torch.is_grad_enabled():
            return self._features(clips)
        # Only one chunk's activations are held at a time, yet the losses see the whole batch.
        # Chunks interleave, so that each one's batch statistics mix labelled and unlabelled clips.
        count = -(-len(clips) // self._chunk_size)
        chunks = [torch.arange(first, len(clips), count) for first in range(count)]
        parts = [checkpoint(self._features, clips[chunk], use_reentrant=False) for chunk in chunks]
        return torch.cat(parts)[torch.cat(chunks).argsort()]

    def _features(self, clips: torch.Tensor) -> torch.Tensor:
        precision = PRECISIONS[precision_name(clips.device)]
        with torch.autocast(clips.device.type, precision, enabled=precision != torch.float32):
            branches = self.backbone(clips).float().split(self.branch_widths, dim=1)
        # Centred and of unit length, as cached features are, so that one learning rate suits the heads of both.
        unit = [functional.layer_norm(branch, branch.shape[1:]) / branch.shape[1] ** 0.5 for branch in branches]
        return torch.cat(unit, dim=1) / len(unit) ** 0.5


class ClipInputs:
    def __init__(self, shards: Shards, model: ModelParams, chunk_size: int | None, device: torch.device) -> None:
        self.keys = shards.keys
        self.device = device
        self.inference_batch_size = chunk_size or 32
        self._shards = shards
        self._model = model
        self._chunk_size = chunk_size
        self._format = build_backbone(model).clip_format

    def plain(self, rows: np.ndarray) -> torch.Tensor:
        return self._load(rows, None)

    def augmented(self, rows: np.ndarray, generator: np.random.Generator, copies: int = 1) -> torch.Tensor:
        return self._load(np.tile(rows, copies), generator.integers(2**63, size=len(rows) * copies).tolist())

    def new_encoder(self, data: TrainingSet, match_views: bool = False) -> BackboneEncoder:
        return BackboneEncoder(self._model, self._chunk_size).to(self.device)

    def _load(self, rows: np.ndarray, seeds: list[int] | None) -> torch.Tensor:
        batch = load_batch(self._shards, [self.keys[row] for row in rows], self._format, seeds)
        return torch.from_numpy(batch).to(self.device)
