import cv2
import numpy as np
import pytest
import torch

from ncd.features.motion import actor_box, actor_flow, describe_motion
from ncd.features.space import FeatureSpace
from ncd.features.streams import Stream
from ncd.training.cached import Whitening


class MovingSquare:
    """Stands in for a clip: a square that moves while the camera pans."""

    frame_count = flow_count = 8

    def __init__(self, velocity, left=70, scene=0, pan=(0, 0)):
        noise = np.random.default_rng(scene).integers(256, size=(96, 128, 3), dtype=np.uint8)
        self._frame = cv2.GaussianBlur(noise, (0, 0), 2)
        self._frame[20:50, left : left + 30] = 255
        self._flow = np.zeros((2, 96, 128), np.float32) + np.float32(pan)[:, None, None]
        self._flow[:, 20:50, left : left + 30] += np.float32(velocity)[:, None, None]

    def frame(self, position):
        return self._frame

    def flow(self, position):
        return self._flow.copy()


def described(clip, mirror_invariant=True):
    flow = actor_flow(clip)
    return describe_motion(clip, flow, actor_box(flow, 1.3), mirror_invariant)


def test_the_actor_is_found_under_a_moving_camera():
    rows, columns = actor_box(actor_flow(MovingSquare((2, 0), pan=(-3, 1))), 1.3).slices(96, 128)
    assert (rows.start + rows.stop) / 2 == pytest.approx(35, abs=1)
    assert (columns.start + columns.stop) / 2 == pytest.approx(85, abs=1)
    assert 30 < rows.stop - rows.start < 60


def test_motion_features_follow_the_motion_and_not_the_scene_the_camera_or_a_mirror():
    rising = described(MovingSquare((1, -2)))
    mirrored_elsewhere = described(MovingSquare((-1, -2), left=28, scene=1, pan=(3, 1)))
    falling = described(MovingSquare((1, 2)))
    assert np.linalg.norm(rising - mirrored_elsewhere) < np.linalg.norm(rising - falling) / 3


def test_left_and_right_differ_only_without_mirror_invariance():
    clips = MovingSquare((2, 0), left=49), MovingSquare((-2, 0), left=49)
    on, off = (np.linalg.norm(np.subtract(*(described(clip, each) for clip in clips))) for each in (True, False))
    assert off > 5 * on


def test_a_still_clip_has_finite_features():
    assert np.isfinite(described(MovingSquare((0, 0)))).all()


def test_dropping_axes_does_not_make_a_clip_look_more_familiar():
    generator = np.random.default_rng(0)
    clips = generator.normal(size=(6, 1, 96))[np.arange(240) % 6] + 0.8 * generator.normal(size=(240, 1, 96))
    values = (clips + 0.3 * generator.normal(size=(240, 3, 96))).astype(np.float16)
    cosines = []
    for dimensions in (96, 20):
        space = FeatureSpace([Stream("action", 96)], dimensions, motion_weight=1.0).fit(values[:100])
        vectors = Whitening(space.branch_widths)(space.project(values)[0])
        cosines.append((vectors[100:] @ vectors[:100].T).amax(dim=1))
    torch.testing.assert_close(cosines[1].mean(), cosines[0].mean(), atol=0.03, rtol=0)
