"""An open-world model with its backbone, run in three steps: from a clip to features, a vector and a verdict."""

import logging

import numpy as np
import torch
from sklearn.utils.validation import check_is_fitted

from ncd.core.device import torch_device
from ncd.datasets.names import UNKNOWN
from ncd.errors import NcdError
from ncd.features.blank import is_blank
from ncd.features.embed import one_thread_per_worker
from ncd.features.extractor import Extractor, frozen_precision, tensors_checksum
from ncd.features.framing import plain_pixels
from ncd.features.probe import is_current, library_versions, record_frozen, record_trained
from ncd.features.provenance import PROBE_PRECISION, Provenance, at_revision
from ncd.features.settings import Recipe
from ncd.features.weights import find_weights
from ncd.methods.open_world.model import OpenWorld
from ncd.prediction.segments import Verdict
from ncd.training.clips import BackboneEncoder
from ncd.video.clip import Clip

logger = logging.getLogger(__name__)


class VideoModel:
    def __init__(self, model: OpenWorld) -> None:
        check_is_fitted(model)
        if not (recipe := model.recipe_):
            raise NcdError("this model was fitted to a plain array, so it cannot read videos; fit it to `ncd.embed`'s")
        self.classes = [str(label) for label in model.classes]
        self._device = torch_device()
        self.recipe = recipe
        self._model = model
        made = model.provenance_
        recipe = recipe.model_copy(update={"model": at_revision(recipe.model, made)})
        with one_thread_per_worker():
            is_same = self._load_trained(recipe, made) if model.space is None else self._load_frozen(recipe, made)
        if not is_same:
            raise NcdError(
                "this model was trained on other features than the installed code computes; "
                "train it again, or install the versions of ncd and its libraries that made it"
            )
        if model.space and len(model.means) == len(model.classes) == 1 and not hasattr(model, "odds_step"):
            logger.warning("this model of one class was made by ncd 0.1 and accepts nearly any video; train it again")

    def _load_frozen(self, recipe: Recipe, made: Provenance | None) -> bool:
        """Whether the backbone gives the features that the model was trained on."""
        weights = find_weights(recipe.model)
        self._weights_checksum = weights.checksum
        if made and weights.name and weights.checksum != made.weights.checksum:
            raise NcdError(
                f"{weights.name} now holds other weights than this model was trained with; "
                "put the old ones back, or train it again"
            )
        precision = frozen_precision(recipe, self._device)
        extractor = self._extractor = Extractor(recipe, self._device, precision)
        assert self._model.space
        if [(s.name, s.width) for s in extractor.streams] != [(s.name, s.width) for s in self._model.space.streams]:
            return False
        if not made or is_current(made, recipe, weights.checksum or extractor.random_weights):
            return True
        if precision != PROBE_PRECISION:
            extractor = Extractor(recipe, self._device, PROBE_PRECISION)
        return record_frozen(recipe, weights, extractor).gives_the_same(made)

    def _load_trained(self, recipe: Recipe, made: Provenance | None) -> bool:
        """The model holds these weights itself, but those it started from still say how pixels are normalised."""
        encoder = self._model.to(self._device).encoder
        assert isinstance(encoder, BackboneEncoder)
        return (
            not made
            or is_current(made, recipe, find_weights(recipe.model).checksum)
            or record_trained(recipe, encoder.backbone).gives_the_same(made)
        )

    @property
    def identity(self) -> list[object]:
        """All that `features` depends on besides the clip and the code. A frozen backbone's outlive a relabelling."""
        if self._model.space:
            weights = self._extractor.random_weights or self._weights_checksum
        else:
            weights = tensors_checksum(self._model.encoder)
        precision = frozen_precision(self.recipe, self._device)
        return [self.recipe.model_dump(), weights, self._device.type, precision, library_versions()]

    @torch.no_grad()
    def features(self, clip: Clip) -> np.ndarray:
        """The costly part of judging a clip. All zero for a blank one."""
        encoder = self._model.encoder
        if self._model.space:
            shape = self.recipe.embed.variants, self._model.n_features_in_
            return np.zeros(shape, np.float16) if is_blank(clip) else self._extractor([clip])[0]
        if is_blank(clip):
            return np.zeros(encoder.width, np.float32)
        assert isinstance(encoder, BackboneEncoder)
        pixels = torch.from_numpy(plain_pixels(clip, encoder.backbone.clip_format))
        return np.asarray(encoder(pixels[None].to(self._device))[0].cpu())

    @torch.no_grad()
    def encode(self, features: np.ndarray) -> torch.Tensor:
        """`[width]`, on the CPU, and zero for a blank clip. A timeline smooths these vectors before they are judged."""
        encoder, space = self._model.encoder, self._model.space
        if not features.any():
            return torch.zeros(encoder.width)
        vector: torch.Tensor = encoder(space.project(features[None])[0])[0].cpu() if space else torch.tensor(features)
        if not vector.isfinite().all():
            raise NcdError("the model gave numbers that are not finite; its file or its backbone's is damaged")
        return vector

    @torch.no_grad()
    def outputs(self, vector: torch.Tensor) -> dict[str, torch.Tensor]:
        outputs = self._model.decide(vector[None].to(self._model.means.device))
        if not vector.any():
            # In no class, so a timeline mixes it with neither of its neighbours.
            outputs["probabilities"] = torch.zeros_like(outputs["probabilities"])
        return {name: values[0].cpu() for name, values in outputs.items()}

    def probabilities(self, vector: torch.Tensor) -> np.ndarray:
        """Of each class, and last of `unknown`."""
        if not vector.any():
            return np.eye(len(self.classes) + 1)[-1]
        return self.outputs(vector)["calibrated"].numpy()

    def verdict(self, vector: torch.Tensor) -> Verdict:
        if not vector.any():
            return Verdict(UNKNOWN, 1.0, None)
        outputs = self.outputs(vector)
        best_class = [*self.classes, None][int(outputs["class"])]
        label = UNKNOWN if outputs["rejected"] or best_class is None else best_class
        return Verdict(label, float(outputs["confidence"]), best_class)
