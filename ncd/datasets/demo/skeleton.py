"""The joints of a figure 1.75 m tall that faces +x, with +y on its left.

Points are `[T, 3]` and rotations `[T, 3, 3]`. Actions say where hands and feet should go, and inverse
kinematics finds elbows and knees, so planted feet do not slide and bones never stretch.
"""

from dataclasses import dataclass, replace
from typing import TypeVar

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


AnyLimb = TypeVar("AnyLimb", bound=Limb)


@dataclass(frozen=True)
class Pose:
    """`box` is the centre of the box in the actions that handle it."""

    trunk: Trunk
    arms: list[Limb]
    legs: list[Leg]
    box: Array | None = None

    def shifted(self, offset: Array) -> "Pose":
        """The body alone, moved by `offset` `[3]` or `[T, 3]`."""

        def move(limb: AnyLimb) -> AnyLimb:
            return replace(limb, root=limb.root + offset, middle=limb.middle + offset, end=limb.end + offset)

        trunk = replace(self.trunk, pelvis=self.trunk.pelvis + offset)
        return Pose(trunk, [move(limb) for limb in self.arms], [move(limb) for limb in self.legs])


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


def _bend(limb: Limb) -> Array:
    """The direction in which the elbow or knee sticks out."""
    along, upper = unit(limb.end - limb.root), limb.middle - limb.root
    return unit(upper - along * (upper * along).sum(axis=-1, keepdims=True))


def blend_poses(first: Pose, second: Pose, share: Array) -> Pose:
    """The body `share` `[T]` of the way from `first` to `second`. Elbows and knees are found anew."""

    def point(start: Array, end: Array) -> Array:
        return start + share[:, None] * (end - start)

    def turn(start: Array, end: Array) -> Array:
        left, _, right = np.linalg.svd(start + share[:, None, None] * (end - start))
        return left @ right  # The nearest rotation.

    def limb(root: Array, start: Limb, end: Limb, upper: float, lower: float) -> Limb:
        bend = point(_bend(start), _bend(end))
        return reach(root, point(start.end, end.end), upper, lower, bend)

    one, other = first.trunk, second.trunk
    trunk = Trunk(
        point(one.pelvis, other.pelvis),
        turn(one.hips_turn, other.hips_turn),
        turn(one.chest_turn, other.chest_turn),
        turn(one.head_turn, other.head_turn),
    )
    arms = [
        limb(trunk.shoulder(side), start, end, UPPER_ARM, FOREARM)
        for side, start, end in zip(SIDES, first.arms, second.arms, strict=True)
    ]
    legs = [
        Leg(**vars(limb(trunk.hip(side), start, end, THIGH, SHIN)), foot_turn=turn(start.foot_turn, end.foot_turn))
        for side, start, end in zip(SIDES, first.legs, second.legs, strict=True)
    ]
    return Pose(trunk, arms, legs)
