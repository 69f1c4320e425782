"""Clips and phrases in one space, by X-CLIP's text encoder. Clips are placed from their cached features."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from ncd.errors import NcdError
from ncd.features.backbones.loading import refusing_bad_weights
from ncd.features.provenance import at_revision
from ncd.features.settings import ModelParams
from ncd.features.table import Features
from ncd.features.weights import DEFAULT_WEIGHTS, hub_file, local_weights, pretrained_folder

CLIPS_AT_ONCE, PHRASES_AT_ONCE = 2048, 64
MAX_TOKENS = 77


class PhraseSpace:
    """`clips` has a unit vector for each row of the features, which a frozen X-CLIP of these settings made."""

    def __init__(self, features: Features, model: ModelParams) -> None:
        from transformers import CLIPTokenizer, XCLIPModel, logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        name = at_revision(model, features.provenance).weights or DEFAULT_WEIGHTS["xclip"]
        with refusing_bad_weights(name, "X-CLIP with its tokenizer"):
            self._model: Any = XCLIPModel.from_pretrained(pretrained_folder(name)).eval()
            self._tokenizer = CLIPTokenizer.from_pretrained(_with_tokenizer(name))
        top_layer = torch.from_numpy(features.values[:, :, : features.streams[0].width])
        self.clips = torch.cat([self._place(part.float()) for part in top_layer.split(CLIPS_AT_ONCE)]).numpy()

    @torch.no_grad()
    def encode(self, phrases: Sequence[str]) -> np.ndarray:
        """`[phrases, width]`, of unit length."""
        parts = []
        for start in range(0, len(phrases), PHRASES_AT_ONCE):
            batch = list(phrases[start : start + PHRASES_AT_ONCE])
            tokens = self._tokenizer(batch, padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt")
            parts.append(self._model.text_projection(self._model.text_model(**tokens).pooler_output))
        return functional.normalize(torch.cat(parts), dim=1).numpy()

    @torch.no_grad()
    def _place(self, framings: torch.Tensor) -> torch.Tensor:
        """X-CLIP's temporal layer is left out: it needs each frame, and given only their mean it halves precision."""
        frames = self._model.visual_projection(self._model.vision_model.post_layernorm(framings))
        return functional.normalize(frames.mean(dim=1), dim=1)


def _with_tokenizer(name: str) -> Path:
    """The weights' folder. Features never needed the tokenizer, so its one small file is fetched on first use."""
    folder = pretrained_folder(name)
    if not local_weights(name):
        hub_file(name.partition("@")[0], folder.name, "tokenizer.json")
    elif not (folder / "tokenizer.json").is_file():
        raise NcdError(f"search by phrase needs X-CLIP's tokenizer.json in {folder}")
    return folder
