"""What the cameras see, and that only the action tells the class."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import GroupKFold, cross_val_score

from ncd.datasets.demo.film import film
from ncd.datasets.demo.geometry import Array
from ncd.datasets.demo.plan import ACTIONS, VIEWS
from ncd.datasets.demo.solids import ball
from ncd.datasets.demo.take import Take, build_take

SUBJECTS = 16
LABELS = np.tile(np.arange(len(ACTIONS)), SUBJECTS)
GROUPS = np.repeat(np.arange(SUBJECTS), len(ACTIONS))
# Chance is 0.1, and this is three standard errors above it for 160 takes.
CHANCE_CEILING = 0.171


@pytest.fixture(scope="module")
def takes() -> list[Take]:
    return [build_take(0, subject, action) for subject in range(1, SUBJECTS + 1) for action in ACTIONS]


def accuracy_on_new_subjects(features: Array) -> float:
    classifier = ExtraTreesClassifier(30, random_state=0)
    return float(cross_val_score(classifier, features, LABELS, groups=GROUPS, cv=GroupKFold(4)).mean())


def assert_tells_nothing(features: Array) -> None:
    """Also plant a leak in one feature, to show that the classifier would have found it."""
    assert accuracy_on_new_subjects(features) < CHANCE_CEILING
    leaky = features.astype(float)
    leaky[:, 0] += leaky[:, 0].std() * LABELS
    assert accuracy_on_new_subjects(leaky) > CHANCE_CEILING


def test_length_alone_scores_chance(takes: list[Take]) -> None:
    frames = np.array([[len(take.staging.seconds)] for take in takes])
    assert (frames.min(), frames.max()) == (30, 45)
    assert_tells_nothing(frames)


def test_background_alone_scores_chance(takes: list[Take]) -> None:
    def colour_and_motion(take: Take) -> list[float]:
        empty = replace(take, figure=[], props=take.props[:-1])  # The last prop is the box, which may be held.
        features = []
        for _, video in film(empty, 16, 12):
            features += [*video.mean(axis=(0, 1, 2)), np.abs(np.diff(video.astype(int), axis=0)).mean()]
        return features

    assert_tells_nothing(np.array([colour_and_motion(take) for take in takes]))


def test_camera_paths_and_the_seat_alone_score_chance(takes: list[Take]) -> None:
    def layout(take: Take) -> list[float]:
        features = [*take.props[0].centre[:2]]
        for camera in take.staging.cameras.values():
            features += [*camera.position[0], np.abs(np.diff(camera.turn, axis=0)).mean()]
        return features

    assert_tells_nothing(np.array([layout(take) for take in takes]))
    assert len({len(take.props) for take in takes}) == 1


def test_the_figure_stays_in_frame(takes: list[Take]) -> None:
    for take in takes:
        parts = np.stack([solid.centre for solid in take.figure], axis=1)
        for camera in take.staging.cameras.values():
            pixels, _ = camera.project(parts, 192, 144)
            assert (pixels > 0).all()
            assert (pixels < (192, 144)).all()


def test_the_views_show_one_scene_at_the_same_instants(takes: list[Take]) -> None:
    """A marker on a waving hand must be drawn, in every frame, where that instant's hand projects."""
    take = takes[ACTIONS.index("waving")]
    hand = max(take.figure, key=lambda solid: np.ptp(solid.centre, axis=0).sum()).centre
    marked = replace(take, figure=[ball(hand, np.eye(3), 0.08, np.array([1.0, 0, 1]))])
    videos = dict(film(marked, 192, 144))
    assert tuple(videos) == VIEWS
    for view, video in videos.items():
        magenta = video[..., [0, 2]].min(axis=-1).astype(int) - video[..., 1] > 60
        drawn = np.array([np.argwhere(mask).mean(axis=0)[::-1] + 0.5 for mask in magenta])
        expected = take.staging.cameras[view].project(hand[:, None], 192, 144)[0][:, 0]
        assert np.abs(drawn - expected).max() < 0.7
        assert np.abs(drawn[1:] - expected[:-1]).max() > 1.4  # So a lag of one frame would show.


def test_only_the_moving_cameras_give_flow_in_the_background(takes: list[Take]) -> None:
    pixels_moved = {}
    for view, video in film(takes[ACTIONS.index("standing")], 192, 144):
        first, later = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in video[[0, 4]])
        flow = cv2.DISOpticalFlow.create().calc(first, later, np.zeros((144, 192, 2), np.float32))
        pixels_moved[view] = np.median(np.linalg.norm(flow, axis=-1))
    assert pixels_moved["wide"] < 0.2
    assert min(pixels_moved["handheld"], pixels_moved["overhead"]) > 0.8
