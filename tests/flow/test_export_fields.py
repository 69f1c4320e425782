import cv2
import numpy as np
import pytest

from ncd.flow import tvl1
from ncd.flow.export import run as fields
from ncd.flow.export.writers import quantise
from ncd.flow.settings import Tvl1Settings


def noise(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 256, (count, 16, 20), np.uint8)


@pytest.fixture(autouse=True)
def small_windows(monkeypatch):
    monkeypatch.setattr(fields, "WINDOW_PIXELS", 0)


@pytest.mark.parametrize("step", [1, 3, -1, -3])
@pytest.mark.parametrize("count", [4, 8, 9, 14])
def test_each_frame_is_paired_with_the_one_a_step_away(step, count):
    grey = noise(count)
    rgb = (cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB) for frame in grey)
    expected = [tvl1(grey[[first, first + step]])[0] for first in range(count) if 0 <= first + step < count]
    np.testing.assert_array_equal(list(fields.flow_fields(rgb, step, Tvl1Settings(), "cpu", 1)), expected)


@pytest.mark.parametrize("step", [1, -1])
def test_a_long_video_is_not_read_ahead(step):
    frames = iter([np.zeros((128, 128, 3), np.uint8)] * 1000)
    next(fields.flow_fields(frames, step, Tvl1Settings(), "cpu", 1))
    assert len(list(frames)) > 900


def test_levels_are_those_of_denseflow():
    flow = np.array([-99, -20, -1, 0, 0.1, 10, 20, 99], np.float32)
    assert quantise(flow, 20).tolist() == [0, 0, 121, 128, 128, 191, 255, 255]
