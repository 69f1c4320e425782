"""The joints of a figure 1.75 m tall that faces +x, with +y on its left.

Points are `[T, 3]` and rotations `[T, 3, 3]`. Actions say where hands and feet should go, and inverse
kinematics finds elbows and knees, so planted feet do not slide and bones never stretch.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ncd.datasets.demo.geometry import Array, length, rotate, unit

LEFT, RIGHT = 1, -1
SIDES = (LEFT, RIGHT)
THIGH, SHIN, UPPER_ARM, FOREARM = 0.44, 0.42, 0.29, 0.26
SHOE_CENTRE = np.array([0.055, 0.0, -0.035])
SHOE_RADII = np.array([0.14, 0.055, 0.048])


@dataclass(frozen=True)
class Trunk:
    pelvis: Array
    hips_turn: Array
    chest_turn: Array
    head_turn: Array

    @property
    def waist(self) -> Array:
        return self.pelvis + rotate(self.hips_turn, (0, 0, 0.14))

    @property
    def neck(self) -> Array:
        return self.waist + rotate(self.chest_turn, (0, 0, 0.41))

    @property
    def head(self) -> Array:
        return self.neck + rotate(self.head_turn, (0.015, 0, 0.15))

    def hip(self, side: int) -> Array:
        return self.pelvis + rotate(self.hips_turn, (0, 0.088 * side, 0))

    def shoulder(self, side: int) -> Array:
        return self.waist + rotate(self.chest_turn, (0, 0.185 * side, 0.345))


@dataclass(frozen=True)
class Limb:
    """Shoulder, elbow and wrist, or hip, knee and ankle."""

    root: Array
    middle: Array
    end: Array


@dataclass(frozen=True)
class Leg(Limb):
    foot_turn: Array


@dataclass(frozen=True)
class Pose:
    """`box` is the centre of the box in the actions that handle it."""

    trunk: Trunk
    arms: list[Limb]
    legs: list[Leg]
    box: Array | None = None


def reach(root: Array, target: Array, upper: float, lower: float, bend_towards: ArrayLike) -> Limb:
    """Two bones from `root` that end at `target`, or as near to it as they can."""
    along = unit(target - root)
    span = np.clip(length(target - root), abs(upper - lower) + 0.02, upper + lower - 1e-4)
    hint = np.asarray(bend_towards, dtype=np.float64)
    across = unit(hint - along * (hint * along).sum(axis=-1, keepdims=True))
    advance = (upper**2 - lower**2 + span**2) / (2 * span)
    middle = root + along * advance + across * np.sqrt(upper**2 - advance**2)
    return Limb(root, middle, root + along * span)


def arm(trunk: Trunk, side: int, wrist: Array, elbow_towards: ArrayLike) -> Limb:
    return reach(trunk.shoulder(side), wrist, UPPER_ARM, FOREARM, elbow_towards)


def leg(trunk: Trunk, side: int, sole: Array, foot_turn: Array, knee_towards: ArrayLike) -> Leg:
    """`sole` holds the ankle's x and y, and the height of the shoe's lowest point however it is tilted."""
    vertical = foot_turn[..., 2, :]
    ankle_height = length(vertical * SHOE_RADII) - (vertical * SHOE_CENTRE).sum(axis=-1, keepdims=True)
    limb = reach(trunk.hip(side), sole + ankle_height * np.array([0, 0, 1]), THIGH, SHIN, knee_towards)
    return Leg(limb.root, limb.middle, limb.end, foot_turn)
