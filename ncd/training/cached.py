"""Training heads on the cached features of a frozen backbone."""

from collections.abc import Sequence

import numpy as np
import torch

from ncd.features.space import FeatureSpace
from ncd.training.data import Encoder, TrainingSet
from ncd.training.statistics import whitening_matrix, within_scatter

# How much the spread between one clip's variants counts beside the spread within a known class.
VARIANT_SCATTER_WEIGHT = 0.5
# The length of the noise that stands in for other framings where a sample, of length 1, has only one.
NOISE_LENGTH = 0.2


class Whitening(Encoder):
    """Damps the directions in which clips of one class differ, such as scene and viewpoint."""

    matrix: torch.Tensor
    centre: torch.Tensor

    def __init__(self, branch_widths: Sequence[int]) -> None:
        super().__init__()
        self.branch_widths = list(branch_widths)
        self.register_buffer("matrix", torch.eye(self.width))
        # Not saved, since it is zero for all but the copies that calibrate a model.
        self.register_buffer("centre", torch.zeros(self.width), persistent=False)

    def fit(self, scatters: Sequence[tuple[torch.Tensor, float]]) -> None:
        """From covariances to damp, each with its strength."""
        branches = torch.arange(self.width).split(self.branch_widths)
        blocks = [whitening_matrix([(s[at][:, at], strength) for s, strength in scatters]) for at in branches]
        self.matrix = torch.block_diag(*blocks)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        branches = []
        whitened = (features - self.centre) @ self.matrix
        for before, after in zip(*(x.split(self.branch_widths, dim=-1) for x in (features, whitened)), strict=True):
            # A branch had length 1 before PCA, so the length that it lacks lay outside the training clips' axes.
            # That part counts in the norm, or a new kind of clip would look more familiar than it is.
            off_axes = (1 - before.square().sum(dim=-1, keepdim=True)).clamp(min=1e-6)
            branches.append(after * (after.square().sum(dim=-1, keepdim=True) + off_axes).rsqrt())
        return torch.cat(branches, dim=-1) / len(branches) ** 0.5


class CachedInputs:
    inference_batch_size = 8192

    def __init__(self, keys: list[str], values: np.ndarray, space: FeatureSpace, whitening: float) -> None:
        """`values` is `[clips, variants, width]`. A clip's plain features are the mean of its variants."""
        self.keys = keys
        self.device = torch.device("cpu")
        self._means, self._variants = space.project(values)
        self._branch_widths = space.branch_widths
        self._whitening = whitening

    def plain(self, rows: np.ndarray) -> torch.Tensor:
        return self._means[rows]

    def augmented(self, rows: np.ndarray, generator: np.random.Generator, copies: int = 1) -> torch.Tensor:
        if self._variants.shape[1] == 1:
            vectors = self._means[np.tile(rows, copies)]
            noise = torch.from_numpy(generator.standard_normal(vectors.shape, np.float32))
            return vectors + noise * NOISE_LENGTH / vectors.shape[1] ** 0.5
        choices = generator.random((self._variants.shape[1], len(rows))).argsort(axis=0)[:copies]
        return self._variants[np.tile(rows, copies), choices.ravel()]

    def new_encoder(self, data: TrainingSet, view_whitening: float = 0.0) -> Whitening:
        labelled = data.labelled
        variants = self._variants[data.rows]
        residuals = (variants - variants.mean(dim=1, keepdim=True)).flatten(0, 1)
        scatter = within_scatter(self._means[labelled.rows], labelled.targets)
        scatter += VARIANT_SCATTER_WEIGHT * residuals.T @ residuals / len(residuals)
        between_views = within_scatter(self._means[data.rows], torch.as_tensor(data.performances))
        encoder = Whitening(self._branch_widths)
        encoder.fit([(scatter, self._whitening), (between_views, view_whitening)])
        # Centred together with the rest, a left-out fold would point away from them, and look stranger than new clips.
        encoder.centre = self._means[data.rows].mean(dim=0) - self._means.mean(dim=0)
        return encoder
