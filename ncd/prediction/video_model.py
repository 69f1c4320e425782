"""An open-world model with its backbone, run in two steps: from a clip to a vector, and from that to a verdict."""

import numpy as np
import torch
from sklearn.utils.validation import check_is_fitted

from ncd.core.device import precision_name, torch_device
from ncd.datasets.names import UNKNOWN
from ncd.errors import NcdError
from ncd.features.extractor import Extractor
from ncd.features.framing import Framing, cut_clip
from ncd.methods.open_world.model import OpenWorld
from ncd.prediction.segments import Verdict
from ncd.training.clips import BackboneEncoder
from ncd.video.clip import Clip


class VideoModel:
    def __init__(self, model: OpenWorld) -> None:
        check_is_fitted(model)
        if not (recipe := model.recipe_):
            raise NcdError("this model was fitted to a plain array, so it cannot read videos; fit it to `ncd.embed`'s")
        self.classes = [str(label) for label in model.classes]
        self._device = torch_device()
        self.recipe = recipe
        self._model = model
        if model.space is None:
            model.to(self._device)
        else:
            self._extractor = Extractor(recipe.model, recipe.embed, self._device, precision_name(self._device))
            if list(self._extractor.streams) != model.space.streams:
                raise NcdError("this model was trained on other features than its backbone gives now; train it again")

    @torch.no_grad()
    def encode(self, clip: Clip) -> torch.Tensor:
        """`[width]`, on the CPU. A timeline smooths these vectors before they are judged."""
        encoder, space = self._model.encoder, self._model.space
        if space is None:
            assert isinstance(encoder, BackboneEncoder)
            pixels = np.empty(encoder.backbone.clip_format.shape, np.uint8)
            cut_clip(clip, Framing(), encoder.backbone.clip_format, pixels)
            batch = torch.from_numpy(pixels)[None].to(self._device)
        else:
            batch, _ = space.project(self._extractor([clip]))
        vector: torch.Tensor = encoder(batch)[0].cpu()
        if not vector.isfinite().all():
            raise NcdError("the model gave numbers that are not finite; its file or its backbone's is damaged")
        return vector

    @torch.no_grad()
    def outputs(self, vector: torch.Tensor) -> dict[str, torch.Tensor]:
        outputs = self._model.decide(vector[None].to(self._model.means.device))
        return {name: values[0].cpu() for name, values in outputs.items()}

    def verdict(self, vector: torch.Tensor) -> Verdict:
        outputs = self.outputs(vector)
        best_class = [*self.classes, None][int(outputs["class"])]
        label = UNKNOWN if outputs["rejected"] or best_class is None else best_class
        return Verdict(label, float(outputs["confidence"]), best_class)
