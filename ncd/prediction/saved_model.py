"""The model file, run in two steps: from a clip to a vector, and from a vector to a verdict."""

from pathlib import Path

import numpy as np
import torch
from torch import nn

from ncd.backbones.params import ModelParams
from ncd.errors import NcdError
from ncd.features.extractor import Extractor
from ncd.features.params import EmbedParams
from ncd.flow.params import FlowParams
from ncd.hardware import precision_name, torch_device
from ncd.open_world.recogniser import Model
from ncd.prediction.verdict import UNKNOWN, Verdict
from ncd.shards.cutting import cut_clip
from ncd.shards.framing import Framing
from ncd.shards.reader import Clip
from ncd.training.clips import BackboneEncoder
from ncd.training.saved import load_method
from ncd.video.params import DecodeParams


class SavedModel:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise NcdError(f"there is no model file at {path}; `dvc repro` makes one, and --model names another")
        try:
            method, self._space = load_method(path)
            if not isinstance(method, Model):
                raise NcdError(f"{path} holds the method {method.name}, not the model of the open_world stage")
            self.decode = DecodeParams.model_validate(method.settings["decode"])
            self.flow = FlowParams.model_validate(method.settings["flow"])
            backbone = ModelParams.model_validate(method.settings["model"])
            embed = EmbedParams.model_validate(method.settings["embed"])
        except (AttributeError, ImportError, LookupError, RuntimeError, TypeError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise NcdError(f"{path} is not a model that this version of ncd can read: {cause}") from error
        self.classes = method.classes
        self._device = torch_device()
        self._encoder = method.encoder
        # A timeline smooths the vectors between the two steps.
        method.add_module("encoder", nn.Identity())
        self._classifier = method
        if self._space is None:
            self._encoder.to(self._device)
        else:
            self._extractor = Extractor(backbone, embed, self._device, precision_name(self._device))
            if list(self._extractor.streams) != self._space.streams:
                raise NcdError(f"{path} was trained on other features than its backbone gives now; train it again")

    @torch.no_grad()
    def encode(self, clip: Clip) -> torch.Tensor:
        """`[width]`, on the CPU."""
        if self._space is None:
            assert isinstance(self._encoder, BackboneEncoder)
            clip_format = self._encoder.backbone.clip_format
            pixels = np.empty(clip_format.shape, np.uint8)
            cut_clip(clip, Framing(), clip_format, pixels)
            batch = torch.from_numpy(pixels)[None].to(self._device)
        else:
            batch, _ = self._space.project(self._extractor([clip]))
        vector: torch.Tensor = self._encoder(batch)[0].cpu()
        if not vector.isfinite().all():
            raise NcdError("the model gave numbers that are not finite; its file or its backbone's is damaged")
        return vector

    @torch.no_grad()
    def probabilities(self, vector: torch.Tensor) -> torch.Tensor:
        """Of each class, and last of the groups that have no name."""
        probabilities: torch.Tensor = self._classifier(vector[None])["probabilities"][0]
        return probabilities

    @torch.no_grad()
    def verdict(self, vector: torch.Tensor) -> Verdict:
        outputs = self._classifier(vector[None])
        best_class = [*self.classes, None][int(outputs["class"])]
        label = UNKNOWN if outputs["rejected"] or best_class is None else best_class
        return Verdict(label, float(outputs["confidence"]), best_class)
