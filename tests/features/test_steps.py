"""From frames to steps, on scenes whose content is known exactly."""

import weakref

import numpy as np
import pytest
import torch

import ncd
from ncd.features.backbones.base import IMAGENET_MEAN, IMAGENET_STD
from ncd.features.settings import StepParams
from ncd.features.steps import extract
from ncd.features.steps.appearance import load_encoder
from ncd.features.steps.extract import extract_frames
from ncd.features.steps.table import APPEARANCE, MOTION, POSTURE, SHAPE
from ncd.video.shots import Frame
from tests.video.mishaps import FILES, RATE, make


@pytest.fixture(scope="module")
def encoder(tiny_steps):
    return load_encoder(StepParams(**tiny_steps))


def room(seed=0):
    return np.random.default_rng(seed).integers(90, 170, (12, 16, 3), np.uint8).repeat(8, 0).repeat(8, 1)


def picture(left=None, lying=False, seed=0, light=1.0):
    image = room(seed)
    if left is not None:
        height, width = (14, 40) if lying else (40, 14)
        image[30 : 30 + height, max(left, 0) : max(left + width, 0)] = 10
    return (image * light).astype(np.uint8)


def walk(start, stop, **options):
    return [picture(left, **options) for left in range(start, stop, 4 if start < stop else -4)]


def timed(pictures, rate=10):
    return (Frame(number / rate, (number + 1) / rate, rgb) for number, rgb in enumerate(pictures))


def at(steps, seconds):
    return int(np.searchsorted(steps.seconds[:, 1], seconds))


def test_the_encoder_gives_what_transformers_gives(encoder, tiny_steps):
    from transformers import AutoModel

    crops = np.random.default_rng(0).integers(0, 256, (3, encoder.crop_side, encoder.crop_side, 3), np.uint8)
    shares = np.random.default_rng(1).dirichlet(np.ones(encoder.patches**2), 3).astype(np.float32)
    network = AutoModel.from_pretrained(tiny_steps["weights"]).eval()
    pixels = (torch.tensor(crops) / 255 - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_STD)
    with torch.no_grad():
        hidden = network(pixels.permute(0, 3, 1, 2), output_hidden_states=True).hidden_states[tiny_steps["layers"]]
        expected = np.einsum("np,npc->nc", shares, network.layernorm(hidden)[:, 1:].numpy())
    np.testing.assert_allclose(encoder(crops, shares), expected, atol=1e-4)


@pytest.mark.parametrize("rate", [0.8, 2, 7.5, 12.5, 29.97])
def test_steps_tile_the_clock_at_any_frame_rate(encoder, rate):
    count = round(6 * rate)
    steps = extract_frames(timed([picture(3 * number % 100) for number in range(count)], rate), encoder)
    starts, ends = steps.seconds.T
    np.testing.assert_allclose(starts, np.arange(len(steps)) / 2, atol=1e-3)
    assert (starts[1:] == ends[:-1]).all() and ends[-1] == count / rate
    assert steps.starts_shot.sum() == 1 and all(np.isfinite(values).all() for values in steps.streams.values())


def test_someone_who_lies_still_for_most_of_the_time_never_joins_the_scene(encoder, monkeypatch):
    monkeypatch.setattr(extract, "BLOCK_PICTURES", 8)
    visit = [*walk(-16, 60), *[picture(60, lying=True)] * 600, *walk(60, 132)]
    steps = extract_frames(timed([*[picture()] * 20, *visit, *[picture()] * 30]), encoder)
    lying = slice(at(steps, 5), at(steps, 63))
    assert steps.is_empty[:3].all() and steps.is_empty[-4:].all() and not steps.is_empty[lying].any()
    assert steps.streams[POSTURE][at(steps, 3.2), 0] > 0.3 and (steps.streams[POSTURE][lying, 0] < -0.3).all()
    assert steps.streams[APPEARANCE][lying].any(axis=1).all() and not steps.streams[APPEARANCE][-1].any()
    assert steps.is_varied[lying].sum() < 25


def test_a_lamp_and_a_moved_chair_are_no_actor(encoder):
    def with_chair(image, left):
        image[75:92, left : left + 18] = 240
        return image

    before = [with_chair(image, 10) for image in [*walk(-16, 132), *walk(128, -20)]]
    after = [with_chair(picture(), 90)] * 30 + [(with_chair(picture(), 90) * 0.6).astype(np.uint8)] * 30
    visit = [with_chair(image, 90) for image in walk(-16, 132)]
    steps = extract_frames(timed([*before, *visit, *after]), encoder)
    assert steps.is_empty[-10:].all() and steps.starts_shot.sum() == 1


def test_another_scene_starts_a_shot_and_the_same_action_looks_the_same_there(encoder):
    first, second = ([picture(seed=seed)] * 3 + walk(-16, 132, seed=seed) for seed in (0, 1))
    steps = extract_frames(timed(first + second), encoder)
    assert np.flatnonzero(steps.starts_shot).tolist() == [0, 8]
    np.testing.assert_allclose(steps.streams[SHAPE][3:6, :4], steps.streams[SHAPE][11:14, :4], atol=0.02)
    assert (steps.streams[MOTION][3:6, 0] > steps.streams[MOTION][0, 0] + 2).all()


def test_a_covered_lens_is_blank_and_an_empty_room_is_not(encoder):
    steps = extract_frames(timed([picture()] * 20 + [np.zeros((96, 128, 3), np.uint8)] * 20), encoder)
    assert steps.is_blank.tolist() == [False] * 4 + [True] * 4


def test_memory_holds_one_block_of_pictures(encoder, monkeypatch):
    monkeypatch.setattr(extract, "BLOCK_PICTURES", 8)
    alive, counts = weakref.WeakValueDictionary(), []

    def watched():
        for number in range(400):
            alive[number] = image = picture(4 * number % 110)
            counts.append(len(alive))
            yield image

    assert len(extract_frames(timed(watched()), encoder)) == 80
    assert max(counts) < 30


@pytest.mark.parametrize(("name", "mishap"), [("h264.ts", "joined pause"), ("h264.mp4", "hole"), ("h264.mkv", "late")])
def test_time_without_frames_has_no_steps(tiny_steps, tmp_path, name, mishap):
    footage = make(tmp_path / name, FILES[name][0], mishap)
    (steps,) = ncd.embed_recordings([footage.path], store=tmp_path / "store", **tiny_steps)
    assert steps.holes + steps.pauses == [pytest.approx(np.divide(footage.gap, RATE), abs=0.05)]
    assert np.diff(steps.seconds).sum() == pytest.approx(len(footage.numbers) / RATE, abs=0.05)
    assert steps.seconds[-1, 1] == pytest.approx(8, abs=0.05)


def test_bad_input_is_named(tiny_steps, tmp_path):
    (tmp_path / "notes.mp4").write_text("no video")
    with pytest.raises(ncd.VideoError, match=r"notes\.mp4"):
        ncd.embed_recordings([tmp_path / "notes.mp4"], store=tmp_path, **tiny_steps)
    with pytest.raises(ncd.NcdError, match=r"it has 3 layers, and steps\.layers is 4"):
        ncd.embed_recordings([], store=tmp_path, **tiny_steps | {"layers": 4})
    with pytest.raises(ncd.InputError, match="a list of video files"):
        ncd.embed_recordings(tmp_path)
