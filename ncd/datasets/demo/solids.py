"""The three solids that everything is built from, each a stretched copy of a unit shape."""

import colorsys
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ncd.datasets.demo.geometry import Array, length, pointing, unit, vector

BALL, BLOCK, CONE = 0, 1, 2


@dataclass(frozen=True)
class Solid:
    """The unit shape spans -1 to 1; `axes` `[..., 3, 3]` and `centre` `[..., 3]` carry it into the world.

    A leading axis, if any, is time. A cone's radius is `1 + taper * z`. `pattern` is the contrast of the
    surface's mottling, and `colour` is RGB from 0 to 1.
    """

    kind: int
    centre: Array
    axes: Array
    colour: Array
    pattern: float = 0.0
    taper: float = 0.0

    def moved(self, turn: Array, origin: Array) -> "Solid":
        """`turn` `[3, 3]` may scale as well as rotate."""
        return replace(self, centre=self.centre @ turn.T + origin, axes=turn @ self.axes)


def ball(centre: Array, turn: Array, radii: ArrayLike, colour: Array, pattern: float = 0.0) -> Solid:
    return Solid(BALL, centre, turn * np.asarray(radii), colour, pattern)


def block(centre: Array, turn: Array, half_size: ArrayLike, colour: Array, pattern: float = 0.0) -> Solid:
    return Solid(BLOCK, centre, turn * np.asarray(half_size), colour, pattern)


def cone(start: Array, end: Array, radii: tuple[float, float], colour: Array, pattern: float = 0.0) -> Solid:
    """An open tube between two points, with the given radius at each."""
    half = (end - start) / 2
    radius = sum(radii) / 2
    axes = pointing(unit(half)) * vector(radius, radius, length(half)[..., 0])[..., None, :]
    return Solid(CONE, start + half, axes, colour, pattern, radii[1] / radius - 1)


def random_colour(
    random: np.random.Generator,
    hue: tuple[float, float],
    saturation: tuple[float, float],
    value: tuple[float, float],
) -> Array:
    """RGB from 0 to 1, drawn from ranges of HSV."""
    return np.array(colorsys.hsv_to_rgb(random.uniform(*hue) % 1, random.uniform(*saturation), random.uniform(*value)))
