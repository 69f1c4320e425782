"""The settings of TV-L1."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from numbers import Integral, Real
from typing import Any, NamedTuple

from ncd.errors import NcdError


class Constants(NamedTuple):
    """The settings in the form that the kernels use."""

    limit: float  # λθ
    tau: float
    rate: float  # τ/θ
    threshold: float  # a warp ends when an iteration's Σ|Δu|² is at most this


@dataclass(frozen=True)
class Tvl1Settings:
    """The meanings and defaults are those of OpenCV's `DualTVL1OpticalFlow`.

    Attributes:
        tau: Time step of the dual update.
        lambda_: Weight of the data term, for grey values from 0 to 255. Smaller is smoother.
        theta: Coupling of the data term to the smoothness term.
        scales: The most pyramid levels.
        scale_step: Each level's side over the side of the next finer one.
        warps: Linearisations per level.
        epsilon: A warp ends when an iteration moves the flow by at most this (root mean square, pixels).
        outer_iterations: The most median filterings per warp.
        inner_iterations: The most iterations after each of them.
        median: Side of the median filter: 3, 5, or 1 for none.
    """

    tau: float = 0.25
    lambda_: float = 0.15
    theta: float = 0.3
    scales: int = 5
    scale_step: float = 0.8
    warps: int = 5
    epsilon: float = 0.01
    outer_iterations: int = 10
    inner_iterations: int = 30
    median: int = 5

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
            if field.type is int:
                self._require(field.name, is_number and isinstance(value, Integral), "a whole number")
                self._require(field.name, value >= 1, "1 or more")
            else:
                self._require(field.name, is_number, "a finite number")
        for name in ("tau", "lambda_", "theta"):
            self._require(name, getattr(self, name) > 0, "above 0")
        self._require("epsilon", self.epsilon >= 0, "0 or more")
        self._require("scale_step", 0 < self.scale_step < 1, "between 0 and 1")
        self._require("median", self.median in (1, 3, 5), "1, 3 or 5")

    @classmethod
    def from_names(cls, values: Mapping[str, Any]) -> "Tvl1Settings":
        """By the names that users write, where `lambda` has no underscore."""
        names = {field.name.rstrip("_"): field.name for field in fields(cls)}
        if unknown := [name for name in values if name not in names]:
            raise NcdError(f"TV-L1 has no setting {unknown[0]!r}; it has {', '.join(names)}")
        return cls(**{names[name]: value for name, value in values.items()})

    def by_name(self) -> dict[str, float]:
        """The inverse of `from_names`."""
        return {name.rstrip("_"): value for name, value in asdict(self).items()}

    def constants(self, height: int, width: int) -> Constants:
        """What the iterations need on a level of this size."""
        numbers = self.lambda_ * self.theta, self.tau, self.tau / self.theta, self.epsilon**2 * height * width
        return Constants(*map(float, numbers))

    def _require(self, name: str, holds: bool, expected: str) -> None:
        if not holds:
            raise NcdError(f"TV-L1's {name.rstrip('_')} must be {expected}, not {getattr(self, name)!r}")
