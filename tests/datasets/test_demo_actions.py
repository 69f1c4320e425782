"""The motions obey a body's limits and are what their names say."""

from functools import cache

import numpy as np
import pytest

from ncd.datasets.demo.actions import BOX_HALF_SIZE, MOTIONS
from ncd.datasets.demo.geometry import Array, length, rotate
from ncd.datasets.demo.plan import ACTIONS
from ncd.datasets.demo.skeleton import FOREARM, SHIN, SHOE_CENTRE, SHOE_RADII, THIGH, UPPER_ARM, Leg, Pose

SECONDS = np.arange(-22, 23) / 15


@cache
def styles(action: str) -> list[Pose]:
    return [MOTIONS[action](np.random.default_rng(seed), SECONDS) for seed in range(25)]


def joints(pose: Pose) -> Array:
    """`[T, 13, 3]`."""
    limbs = [joint for limb in (*pose.arms, *pose.legs) for joint in (limb.root, limb.middle, limb.end)]
    return np.stack([pose.trunk.head, *limbs], axis=1)


def sole_height(leg: Leg) -> Array:
    """The lowest of many points on the shoe, `[T]`."""
    surface = np.random.default_rng(0).normal(size=(600, 3))
    points = SHOE_CENTRE + SHOE_RADII * surface / length(surface)
    return leg.end[:, 2] + (leg.foot_turn[..., 2, :] @ points.T).min(axis=-1)


@pytest.mark.parametrize("action", ACTIONS)
def test_bones_keep_their_length(action: str) -> None:
    for pose in styles(action):
        for limbs, upper, lower in ((pose.arms, UPPER_ARM, FOREARM), (pose.legs, THIGH, SHIN)):
            for limb in limbs:
                np.testing.assert_allclose(length(limb.middle - limb.root), upper)
                np.testing.assert_allclose(length(limb.end - limb.middle), lower)


@pytest.mark.parametrize("action", ACTIONS)
def test_the_figure_neither_sinks_nor_floats(action: str) -> None:
    for pose in styles(action):
        lower_sole = np.minimum(*(sole_height(leg) for leg in pose.legs))
        lowest_joint = joints(pose)[..., 2].min(axis=1)
        assert lower_sole.min() > -0.005
        assert lowest_joint.min() > 0.02
        assert ((lower_sole < 0.02) | (lowest_joint < 0.08)).all()


@pytest.mark.parametrize("action", ACTIONS)
def test_motion_never_freezes_or_jumps(action: str) -> None:
    for pose in styles(action):
        metres_per_second = 15 * length(np.diff(joints(pose), axis=0))
        assert 0.005 < metres_per_second.max() < 5


@pytest.mark.parametrize("action", ["walking", "carrying"])
def test_one_foot_is_always_planted_while_the_body_advances(action: str) -> None:
    for pose in styles(action):
        slides = [np.abs(np.diff(leg.end[:, 0])) for leg in pose.legs]
        assert np.minimum(*slides).max() < 0.01
        assert np.ptp(pose.trunk.pelvis[:, 0]) > 1.5


@pytest.mark.parametrize(("action", "upwards"), [("lying-face-up", 1), ("lying-face-down", -1)])
def test_a_lying_face_points_the_named_way(action: str, upwards: int) -> None:
    for pose in styles(action):
        assert (upwards * rotate(pose.trunk.head_turn, (1, 0, 0))[:, 2] > 0.5).all()


@pytest.mark.parametrize("action", ["carrying", "pick-and-drop"])
def test_the_box_rises_only_in_both_hands(action: str) -> None:
    for pose in styles(action):
        assert pose.box is not None
        height = pose.box[:, 2] - BOX_HALF_SIZE[2]
        assert height.min() >= 0
        assert height.max() > 0.7
        rising = np.diff(height, prepend=height[0]) > 0
        for arm in pose.arms:
            assert length(arm.end - pose.box)[rising].max() < 0.25
