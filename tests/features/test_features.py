import cv2
import numpy as np
import pytest
import torch

from ncd.features.actor import Movement
from ncd.features.extractor import frozen_precision
from ncd.features.int8 import Int8Linear
from ncd.features.motion import MotionPatterns, cut_motion, motion_grid
from ncd.features.settings import Recipe
from ncd.features.space import FeatureSpace
from ncd.features.streams import Stream
from ncd.training.cached import Whitening
from ncd.video.sampling import Sampling


class MovingSquare:
    """Stands in for a clip: a square that moves and flickers, while the camera pans and rolls."""

    frame_count, flow_count = 9, 8
    sampling = Sampling([list(range(9))], [list(range(9))], 1.0)

    def __init__(self, velocity, left=70, scene=0, pan=(0, 0), roll=0.0, wall_drift=0.0):
        noise = np.random.default_rng(scene).integers(256, size=(96, 128, 3), dtype=np.uint8)
        self._scene, self._square = cv2.GaussianBlur(noise, (0, 0), 2), np.s_[20:50, left : left + 30]
        self._shakes = bool(roll or any(pan))
        down, across = np.mgrid[-48:48, -64:64]
        self._flow = np.float32([pan[0] - roll * down, pan[1] + roll * across])
        self._flow[:, *self._square] += np.float32(velocity)[:, None, None]
        self._flow[0, 60:, :50] += wall_drift

    def frame(self, position):
        frame = np.roll(self._scene, 4 * position * self._shakes, axis=1)
        frame[self._square] = 255 - 40 * (position % 2)
        return frame

    def flow(self, position):
        return self._flow.copy()


def described(clip, mirror_invariant=True):
    movement = Movement.of(clip)
    crop = torch.from_numpy(cut_motion(movement.flow, movement.frames, movement.box(1.3, 0)))
    patterns = MotionPatterns(1024, 2.7, mirror_invariant)(crop[None])[0]
    return np.concatenate([patterns, motion_grid(movement.flow, mirror_invariant)])


@pytest.mark.parametrize("trouble", [{"pan": (-3, 1)}, {"roll": 0.05}, {"wall_drift": 3.0}], ids=str)
def test_the_actor_is_found_under_a_moving_camera_and_beside_flow_that_changes_no_pixel(trouble):
    rows, columns = Movement.of(MovingSquare((2, 0), **trouble)).box(1.3, 0).slices(96, 128)
    assert (rows.start + rows.stop) / 2 == pytest.approx(35, abs=1)
    assert (columns.start + columns.stop) / 2 == pytest.approx(85, abs=1)
    assert 30 < rows.stop - rows.start < 60


def test_a_faint_stir_gets_a_wider_box_and_no_motion_the_whole_frame():
    heights = [Movement.of(MovingSquare((speed, 0))).box(1.3, 0).height for speed in (2, 0.004, 0)]
    assert heights[0] < 0.5 < heights[1] < heights[2] == 1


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


@pytest.mark.parametrize("seed", range(4))
def test_int8_products_are_close_for_every_token_whatever_the_others_hold(seed):
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        pytest.skip("int8 is for x86")
    torch.manual_seed(seed)
    linear, tokens = torch.nn.Linear(256, 96, bias=seed > 0), torch.randn(3, 5, 256)
    with torch.no_grad():
        # Weights and inputs all at their top level would overflow AVX2's sums.
        linear.weight[0], tokens[0, 0], tokens[0, 0, 0] = 1, 1, -1
        tokens[1, 1] *= 1000
        tokens[2, 2] = 7
        exact, quick = linear(tokens), Int8Linear(linear)(tokens)
    assert ((quick - exact).norm(dim=2) < 0.02 * tokens.norm(dim=2)).all()


def test_only_todays_frozen_transformers_take_int8_and_a_stored_recipe_keeps_its_version(monkeypatch):
    monkeypatch.delenv("NCD_PRECISION", raising=False)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX2")
    today, released = Recipe.from_file(Recipe().model_dump()), Recipe.from_file({"embed": {"motion": True}})
    recipes = today, released, today.changed({"model": {"backbone": "timm"}})
    assert [frozen_precision(recipe, torch.device("cpu")) for recipe in recipes] == ["int8", "float32", "float32"]
    assert today.differences(released) == ["embed.version", "embed.variants"]
    monkeypatch.setenv("NCD_PRECISION", "float32")
    assert frozen_precision(today, torch.device("cpu")) == "float32"
