"""A fall onto the back and the way up again, which only the recordings show. Both leave the feet at the origin."""

import numpy as np

from ncd.datasets.demo.geometry import Array, rotation, vector
from ncd.datasets.demo.skeleton import SIDES, Pose, Trunk, arm, leg

LANDING_X = -0.45  # Of the pelvis.

# Each row is a key pose: progress; the pelvis's x and z; the pitch of hips and chest; the wrists' offset from the
# shoulders (forward, outward, up); the soles' x and z; the feet's pitch.
_ON_THE_BACK = (LANDING_X, 0.12, -1.57, -1.57, 0.48, 0.15, -0.07, 0.36, 0, -1.15)
_UPRIGHT = (0, 0.92, 0, 0.04, 0.04, 0.06, -0.52, 0, 0, 0)
FALL_KEYS = np.array(
    [
        (0, *_UPRIGHT),
        (0.3, -0.12, 0.82, -0.3, -0.35, 0.3, 0.3, 0.15, 0.15, 0, -0.3),
        (0.55, -0.33, 0.45, -0.8, -0.7, 0.2, 0.35, 0.3, 0.3, 0.05, -0.8),
        (0.7, LANDING_X, 0.14, -1.1, -0.95, 0.2, 0.4, 0.05, 0.28, 0.25, -0.9),
        (0.87, LANDING_X, 0.12, -1.57, -1.55, 0.3, 0.3, 0.2, 0.3, 0.18, -1.1),
        (1, *_ON_THE_BACK),
    ]
)
GET_UP_KEYS = np.array(
    [
        (0, *_ON_THE_BACK),
        (0.3, LANDING_X, 0.13, -0.45, -0.1, -0.05, 0.14, -0.5, 0.08, 0, 0),
        (0.55, -0.27, 0.36, 0.4, 0.7, 0.3, 0.08, -0.35, 0, 0, 0),
        (0.8, -0.14, 0.72, 0.45, 0.55, 0.1, 0.06, -0.5, 0, 0, 0),
        (1, *_UPRIGHT),
    ]
)


def keyed_pose(keys: Array, progress: Array, lopsided: float) -> Pose:
    """`progress` `[T]` runs from 0 to 1. The left limbs are `lopsided` ahead of the right ones in mid-motion."""

    def values(lead: float) -> list[Array]:
        shifted = progress + lead * np.sin(np.pi * progress.clip(0, 1))
        return [np.interp(shifted, keys[:, 0], column) for column in keys[:, 1:].T]

    x, z, hips_pitch, chest_pitch, *_ = values(0)
    chest = rotation(pitch=chest_pitch)
    trunk = Trunk(vector(x, 0, z), rotation(pitch=hips_pitch), chest, chest)
    arms, legs = [], []
    for side in SIDES:
        *_, forward, outward, up, sole_x, sole_z, foot_pitch = values(side * lopsided)
        wrist = trunk.shoulder(side) + vector(forward, outward * side, up)
        wrist[:, 2] = np.maximum(wrist[:, 2], 0.045)
        arms.append(arm(trunk, side, wrist, (-0.5, side, 0)))
        sole = vector(sole_x, 0.14 * side, sole_z)
        legs.append(leg(trunk, side, sole, rotation(pitch=foot_pitch), (1, 0.2 * side, 1)))
    return Pose(trunk, arms, legs)
