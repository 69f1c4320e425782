from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings, strategies

from ncd.features.framing import (
    CORNER_CROP_SCALES,
    FLOW_BOUND_SHARE_OF_HEIGHT,
    MIN_CROP_AREA_SHARE,
    ClipFormat,
    Framing,
    centre_square,
    consecutive_fields,
    cut_clip,
    random_framing,
)
from ncd.training.clips import load_batch
from ncd.video.shards import Shards
from tests.video.samples import FLOW_PIXELS, HEIGHT, written_shards

FORMAT = ClipFormat(frames=3, size=24, flow_stack=2)
seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
sides = strategies.integers(1, 2000)


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    return Shards(written_shards(tmp_path_factory.mktemp("shards")))


def cut(shards, key, framing):
    out = np.empty(FORMAT.shape, np.uint8)
    cut_clip(shards[key], framing, FORMAT, out)
    return out


def test_one_augmentation_serves_all_frames_and_each_seed_gives_another(shards):
    batch = load_batch(shards, shards.keys[:1] * 8, FORMAT, range(8))
    assert (batch == batch[:, :1]).all()
    assert len({clip.tobytes() for clip in batch}) == 8


def test_clip_depends_on_its_seed_and_not_on_its_batch_or_the_workers(shards, monkeypatch):
    monkeypatch.setenv("NCD_WORKERS", "1")
    alone = [load_batch(shards, [key], FORMAT, [seed])[0] for seed, key in enumerate(shards.keys)]
    monkeypatch.setenv("NCD_WORKERS", "3")
    np.testing.assert_array_equal(load_batch(shards, shards.keys, FORMAT, range(len(alone))), alone)


def test_without_seeds_clips_show_the_whole_frame(shards):
    expected = [cut(shards, key, Framing()) for key in shards.keys]
    np.testing.assert_array_equal(load_batch(shards, shards.keys, FORMAT, None), expected)


def test_a_network_that_trains_on_square_crops_is_tested_on_a_square(shards):
    (batch,) = load_batch(shards, shards.keys[:1], ClipFormat(3, 24, 2, corner_crops=True), None)
    np.testing.assert_array_equal(batch, cut(shards, shards.keys[0], centre_square(4 / 3)))


def test_without_mirror_invariance_no_augmentation_turns_the_motion_round(shards):
    for may_flip, directions in ((True, {True, False}), (False, {True})):
        batch = load_batch(shards, shards.keys[:1] * 8, FORMAT, range(8), may_flip)
        assert set(batch[:, 0, 0, 0, 3] > 128) == directions


@seeded
@given(strategies.integers(1, 8), strategies.integers(1, 9), strategies.integers(0, 100))
def test_a_stack_of_flow_never_joins_two_snippets(snippets, fields, middle):
    clip = SimpleNamespace(flow_count=snippets * fields, sampling=SimpleNamespace(numbers=[[]] * snippets))
    stack = consecutive_fields(clip, middle := middle % clip.flow_count, 5)
    assert middle in stack and {position // fields for position in stack} == {middle // fields}
    assert np.diff(stack).tolist() == [int(depth < fields - 1) for depth in range(4)]


def test_flip_mirrors_the_image_and_negates_x_flow(shards):
    plain, flipped = (cut(shards, shards.keys[0], Framing(flip=flip)) for flip in (False, True))
    np.testing.assert_array_equal(flipped[..., :3], plain[:, :, ::-1, :3])
    for clip, direction in ((plain, (1, 1)), (flipped, (-1, 1))):
        pixels = (clip[..., 3:].reshape(-1, 2) / 127.5 - 1) * FLOW_BOUND_SHARE_OF_HEIGHT * HEIGHT
        assert np.abs(pixels - np.multiply(FLOW_PIXELS, direction)).max() < 0.05


def test_light_changes_the_image_and_leaves_the_flow(shards):
    plain, lit = (cut(shards, shards.keys[0], framing) for framing in (Framing(), Framing(gain=1.2, brightness=9)))
    np.testing.assert_allclose(lit[..., :3], (plain[..., :3] * 1.2 + 9).clip(max=255), atol=0.51)
    np.testing.assert_array_equal(lit[..., 3:], plain[..., 3:])


@seeded
@given(sides, sides, strategies.integers(0, 2**32), strategies.booleans())
def test_random_box_lies_in_the_frame(height, width, seed, corner_crops):
    box = random_framing(width / height, np.random.default_rng(seed), corner_crops)
    rows, columns = box.slices(height, width)
    assert 0 <= rows.start < rows.stop <= height
    assert 0 <= columns.start < columns.stop <= width
    if corner_crops:
        assert box.height * height == pytest.approx(box.width * width)
        assert round(box.height * height / min(height, width), 6) in CORNER_CROP_SCALES
    else:
        assert box.height * box.width >= MIN_CROP_AREA_SHARE - 1e-9


@seeded
@given(strategies.integers(1, 300), strategies.integers(1, 64), strategies.floats(0, 1))
def test_one_frame_comes_from_each_equal_part(available, wanted, phase):
    positions = Framing(phase=phase).positions(available, wanted)
    assert len(positions) == wanted
    for part, position in enumerate(positions):
        assert part * available // wanted <= position <= min((part + 1) * available // wanted, available - 1)
