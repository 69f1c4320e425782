"""What made a set of features, apart from the recipe: the weights, the code, and what both made of a probe clip."""

import base64

import numpy as np

from ncd.core.settings import Section
from ncd.features.settings import ModelParams

# How far a stream of the probe's features may move, as a share of its length.
TOLERANCE = 0.02
# Whatever the features' own precision, since bfloat16 alone moves a stream as far as a changed normalisation does.
PROBE_PRECISION = "float32"


class Weights(Section):
    name: str | None = None  # none for random weights
    revision: str | None = None  # the commit, for weights from the hub
    checksum: str | None = None  # of the files' content, or of random weights' tensors

    @property
    def setting(self) -> dict[str, str]:
        """The change to `model` that fetches this very revision."""
        return {"weights": f"{self.name}@{self.revision}"} if self.revision else {}


class Provenance(Section):
    weights: Weights
    code: str  # the fingerprint of all that leads from a video to its features
    libraries: dict[str, str]  # their versions
    probe: dict[str, str]  # by stream: the probe clip's features, from `encoded`

    def difference(self, other: "Provenance") -> str | None:
        """Why features of these two origins cannot be mixed. Other code is no reason if it gives the same."""
        if self.weights.name and self.weights.checksum != other.weights.checksum:
            return "other weights"
        return None if self.gives_the_same(other) else "other feature code"

    def gives_the_same(self, other: "Provenance") -> bool:
        return self.probe.keys() == other.probe.keys() and all(
            probe_distance(self.probe[name], other.probe[name]) <= TOLERANCE for name in self.probe
        )


def at_revision(model: ModelParams, provenance: Provenance | None) -> ModelParams:
    return model.model_copy(update=provenance.weights.setting) if provenance else model


def encoded(values: np.ndarray) -> str:
    return base64.b64encode(values.astype("<f2").tobytes()).decode()


def probe_distance(first: str, second: str) -> float:
    ours, theirs = (np.frombuffer(base64.b64decode(text), "<f2").astype(float) for text in (first, second))
    if ours.shape != theirs.shape:
        return np.inf
    return float(np.linalg.norm(ours - theirs) / (np.linalg.norm(theirs) + 1e-12))
