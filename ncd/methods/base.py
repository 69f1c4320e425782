"""The contract of every method: a scikit-learn estimator that is also the torch module that it trains."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted
from torch import nn
from torch.nn import functional

from ncd.core.device import torch_threads
from ncd.core.machine import workers
from ncd.core.settings import setting
from ncd.errors import InputError, NcdError
from ncd.features.probe import record_trained
from ncd.features.provenance import Provenance, at_revision
from ncd.features.settings import Recipe
from ncd.features.space import FeatureSpace
from ncd.features.table import Features
from ncd.methods import IMPORT_PATHS, method_class, method_name
from ncd.methods.arguments import as_features, as_labels, is_one_class, label_array, training_set
from ncd.methods.model_file import ModelFile
from ncd.training.cached import CachedInputs, Whitening
from ncd.training.clips import BackboneEncoder, ClipInputs
from ncd.training.data import Encoder, Inputs, Label, TrainingSet, encode, plain_batches
from ncd.training.loop import History, Step, TrainSettings, train

# Tensors by name, each with one row for each clip.
Outputs = dict[str, torch.Tensor]
# An array of one row for each sample, what `ncd.embed` gives, or clips for a backbone that trains end to end.
Samples = ArrayLike | Features | ClipInputs
# A video that shows nothing is unknown, wherever its features happen to lie.
BLANK_OUTPUTS = {"rejected": True, "score": 1e6, "confidence": 1.0}


class Method(TrainSettings, BaseEstimator, nn.Module):
    """A subclass declares its settings as annotated attributes, and writes `learn` and `judge`.

    Tensors and torch modules that it assigns to `self` are what `save` keeps.

    Attributes:
        classes_: The labels that `predict` can give, apart from the one for unknown samples.
        history_: The mean of each loss, by epoch.
        recipe_: The settings that made the features, or None after fitting to a plain array.
        provenance_: The weights and the code that made them.
    """

    dimensions: int = setting(256, "features", ge=2, le=4096)
    motion_weight: float = setting(1.0, "features", ge=0)
    whitening: float = setting(0.6, "features", ge=0)
    between_views: float = setting(0.6, "features", ge=0)

    # Whether `learn` trains a backbone itself. If not, it is first trained on the known classes.
    trains_encoder: ClassVar[bool] = False

    def __post_init__(self) -> None:
        self._reset()

    def _reset(self) -> None:
        nn.Module.__init__(self)
        self.space: FeatureSpace | None = None
        self.recipe_: Recipe | None = None
        self.provenance_: Provenance | None = None
        self.history_: History = []
        self.novel_count = 0
        self._is_fitted = False

    # What a method writes.

    def build(self) -> None:
        """Create the layers, if there are any. `self.encoder` and `self.classes` are in place."""

    def learn(self, data: TrainingSet) -> None:
        raise NotImplementedError

    def judge(self, features: torch.Tensor) -> Outputs:
        """From the encoder's output `[clips, width]`."""
        raise NotImplementedError

    def view_whitening_strength(self) -> float:
        """How strongly a frozen encoder damps what differs between the views of one performance."""
        return self.between_views

    # What it can call.

    def encode(self, data: TrainingSet) -> torch.Tensor:
        """`[clips, width]`: the encoder's output, of about unit length."""
        return encode(self.encoder, data)

    def minimise(self, step: Step, data: TrainingSet, module: nn.Module | None = None) -> None:
        """Train this method's parameters, or the `module`'s, on the losses that `step` gives."""
        clip_count = max(len(data.labelled), len(data.unlabelled))
        self.history_ = train(self if module is None else module, step, self, clip_count, method_name(type(self)))

    # What users call.

    def fit(
        self,
        X: Samples,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        views: ArrayLike | None = None,
        performances: ArrayLike | None = None,
    ) -> Self:
        """Learn from labelled and unlabelled samples.

        Args:
            X: One row for each sample, or what `ncd.embed` gives, which also brings the three last arguments.
            y: Whole numbers or names, with -1 for unlabelled rows. None is all unlabelled.
            groups: The subject or source of each row. Rows of one group share a scene, which is discounted.
            views: The camera of each row.
            performances: Equal for rows that show one action at one moment from different cameras.
        """
        self.checked_settings()
        self._reset()
        samples = X if isinstance(X, ClipInputs) else as_features(X)
        self.recipe_ = samples.recipe
        with reproducibly(X):
            if isinstance(samples, Features):
                self.space = FeatureSpace(samples.streams, self.dimensions, self.motion_weight)
                self.space.fit(samples.values, is_one_class(y, len(samples)))
            self._fit(samples, training_set(self._inputs(samples), samples, y, groups, views, performances))
        self._is_fitted = True
        return self.eval()

    def predict(self, X: Samples) -> np.ndarray:
        """One of `classes_` for each row. A rejected row gets -1, or "unknown" where the labels are names."""
        outputs = self.outputs(X)
        return label_array(self.classes_.tolist(), np.where(outputs.get("rejected", False), -1, outputs["class"]))

    def score(self, X: Samples, y: ArrayLike) -> float:
        """The accuracy on the rows that have a label, which is what a grid search maximises unless told otherwise."""
        predicted = self.predict(X).tolist()
        pairs = zip(as_labels(y, len(predicted)), predicted, strict=True)
        return float(np.mean([label == guess for label, guess in pairs if label is not None]))

    def score_unknown(self, X: Samples) -> np.ndarray:
        """Larger for rows that are less likely to belong to a known class."""
        return self.outputs(X)["score"]

    @torch.no_grad()
    def outputs(self, X: Samples) -> dict[str, np.ndarray]:
        """All that the method computes for each row, its `embedding` among it."""
        check_is_fitted(self)
        with reproducibly(X):
            inputs = self._inputs(X)
            parts = [self.eval()(batch) for batch in plain_batches(inputs, np.arange(len(inputs.keys)))]
        outputs = {name: torch.cat([part[name] for part in parts]).cpu().numpy() for name in parts[0]}
        if isinstance(X, Features) and X.blank:
            for name in outputs.keys() & BLANK_OUTPUTS:
                outputs[name][np.isin(X.keys, X.blank)] = BLANK_OUTPUTS[name]
        return outputs

    def save(self, path: str | Path) -> None:
        """Write one safetensors file. It holds no pickle, and is replaced whole or not at all."""
        check_is_fitted(self)
        saved = ModelFile(
            method=method_name(type(self)),
            settings=self.checked_settings(),
            classes=self.classes,
            novel_count=self.novel_count,
            streams=self.space.streams if self.space else [],
            recipe=self.recipe_,
            provenance=self.provenance_,
            tensors=self.state_dict(),
        )
        if saved.method not in IMPORT_PATHS:
            self._refuse_lost_state(saved)
        saved.write(Path(path))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read what `save` or the pipeline wrote, in this version of ncd or an earlier one."""
        saved = ModelFile.read(Path(path))
        # A file may be a stranger's, so it never chooses what is imported.
        kind = method_class(saved.method) if saved.method in IMPORT_PATHS else cls
        if not issubclass(kind, cls) or method_name(kind).rpartition(".")[2] != saved.method.rpartition(".")[2]:
            raise NcdError(f"{path} holds the method {saved.method}, where {cls.__name__} is needed")
        try:
            return kind(**saved.settings)._restore(saved)
        except (InputError, LookupError, RuntimeError, TypeError) as error:
            cause = str(error).partition("\n")[0]
            raise NcdError(f"{path} is not a model that this version of ncd can read: {cause}") from error

    @property
    def classes_(self) -> np.ndarray:
        return label_array(self.classes)

    @property
    def n_features_in_(self) -> int:
        return sum(stream.width for stream in self.space.streams) if self.space else self.encoder.width

    # What the three kinds of method adapt.

    def forward(self, batch: torch.Tensor) -> Outputs:
        features = self.encoder(batch)
        return {"embedding": features} | self.decide(features)

    def decide(self, features: torch.Tensor) -> Outputs:
        """`judge`'s outputs with `class`, `score` and, if the method rejects, `rejected`."""
        return self.judge(features)

    def _fit(self, samples: Features | ClipInputs, data: TrainingSet) -> None:
        self._prepare(data)
        self._start(data)
        self._train(data)
        if isinstance(samples, Features):
            self.provenance_ = samples.provenance
        else:
            assert isinstance(self.encoder, BackboneEncoder)
            self.provenance_ = record_trained(samples.recipe, self.encoder.backbone)

    def _prepare(self, data: TrainingSet) -> None:
        """Refuse data that the method cannot learn from."""

    def _train(self, data: TrainingSet) -> None:
        if not self.trains_encoder:
            self._train_encoder(data)
        self.learn(data)

    def _train_encoder(self, data: TrainingSet) -> None:
        if self.encoder.is_frozen or not self.classes:
            return
        head, labelled = ScaledLinear(self.encoder.width, len(self.classes)).to(data.inputs.device), data.labelled

        def step(epoch: int, generator: np.random.Generator) -> Outputs:
            batch = labelled.sample(self.batch_size, generator)
            return {"total": functional.cross_entropy(head(self.encoder(batch.augmented(generator))), batch.targets)}

        self.minimise(step, labelled, nn.ModuleDict({"encoder": self.encoder, "head": head}))

    def _start(self, data: TrainingSet) -> None:
        """Become an untrained method, the same for the same seed."""
        torch.manual_seed(self.random_state)
        self._assemble(data.inputs.new_encoder(data, self.view_whitening_strength()), data.classes)
        self.to(data.inputs.device)

    def _assemble(self, encoder: Encoder, classes: list[Label]) -> None:
        self.encoder, self.classes = encoder, list(classes)
        self.build()

    def _restore(self, saved: ModelFile) -> Self:
        self.checked_settings()
        self.recipe_, self.provenance_, self.novel_count = saved.recipe, saved.provenance, saved.novel_count
        with torch.random.fork_rng(devices=[]):
            if saved.streams or not saved.recipe:
                self.space = FeatureSpace(saved.streams, self.dimensions, self.motion_weight)
                self._assemble(Whitening(self.space.branch_widths), saved.classes)
            else:
                self._assemble(BackboneEncoder(at_revision(saved.recipe.model, saved.provenance), None), saved.classes)
        # Only the file knows the tensors that `learn` assigned, and the size of those that hold training clips.
        for name, tensor in saved.tensors.items():
            if "." not in name and not hasattr(self, name):
                setattr(self, name, tensor)
        for name, buffer in self.named_buffers():
            buffer.resize_(saved.tensors.get(name, buffer).shape)
        self.load_state_dict(saved.tensors)
        self._is_fitted = True
        return self.eval()

    @torch.no_grad()
    def _refuse_lost_state(self, saved: ModelFile) -> None:
        """A user's method may rely on attributes that the file cannot hold, and would then load as another model."""
        copy, device = type(self)(**saved.settings), next(self.buffers(), torch.zeros(0)).device
        with reproducibly():
            features = functional.normalize(torch.randn(16, self.encoder.width), dim=1).to(device)
            ours = self.eval().decide(features)
            with suppress(AssertionError, AttributeError, LookupError, RuntimeError, TypeError):
                return torch.testing.assert_close(
                    copy._restore(saved).to(device).decide(features), ours, equal_nan=True
                )
        lost = ", ".join(sorted(vars(self).keys() - vars(copy).keys())) or "what `learn` changes"
        raise InputError(f"{type(self).__name__} cannot be saved: keep {lost} in tensors or in layers from `build`")

    def _judged_as(self, features: torch.Tensor, *needed: str) -> Outputs:
        outputs = self.judge(features)
        if not (isinstance(outputs, dict) and outputs.keys() >= set(needed)):
            raise InputError(f"{type(self).__name__}.judge must return a dict with {' and '.join(map(repr, needed))}")
        return {name: torch.as_tensor(values, device=features.device) for name, values in outputs.items()}

    def _inputs(self, X: Samples) -> Inputs:
        if isinstance(X, ClipInputs) != (self.space is None):
            trained_on, given = ("features", "clips") if self.space else ("clips", "features")
            raise InputError(f"this model was trained on {trained_on}, not on {given}; `ncd.Predictor` takes videos")
        if isinstance(X, ClipInputs):
            return replace(X, chunk_size=self.chunk_size)
        assert self.space
        features = as_features(X)
        if features.shape[1] != self.n_features_in_:
            raise InputError(f"X has {features.shape[1]} columns, and the model was fitted to {self.n_features_in_}")
        if features.recipe and self.recipe_ and (changed := features.recipe.differences(self.recipe_)):
            raise InputError(f"X was made with another {changed[0]}; use `ncd.embed(videos, model.recipe_)`")
        if features.provenance and self.provenance_ and (cause := features.provenance.difference(self.provenance_)):
            raise InputError(f"X was made with {cause} than the model was fitted to")
        return CachedInputs(features.keys, features.values, self.space, self.whitening)

    def __sklearn_is_fitted__(self) -> bool:
        return self._is_fitted

    def __setattr__(self, name: str, value: Any) -> None:
        if type(value) is torch.Tensor and not hasattr(self, name):
            self.register_buffer(name, value)
        else:
            super().__setattr__(name, value)


@contextmanager
def reproducibly(X: Samples | None = None) -> Iterator[None]:
    """Where methods compute. The caller's random numbers and threads are put back afterwards."""
    # Heads are too small to gain from threads, and one thread gives the same digits on any number of cores.
    with torch.random.fork_rng(devices=[]), torch_threads(workers() if isinstance(X, ClipInputs) else 1):
        yield


class ScaledLinear(nn.Linear):
    """A linear layer for inputs of unit length, which would otherwise need far larger steps than the next layer."""

    INPUT_SCALE = 16.0

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return super().forward(self.INPUT_SCALE * features)
