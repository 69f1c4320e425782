import cv2
import numpy as np
import pytest
import torch

from ncd.features.actor import Movement
from ncd.features.extractor import Extractor
from ncd.features.overlays import without_overlays
from tests.features.scenes import JUMPING, PLAIN_WALL, RECIPE, ROOM, SWAYING, filmed_clip, scene

# The text of frame n, where its baseline starts, its height in pixels, its grey level and that of its box.
OVERLAYS = {
    "milliseconds on black": (lambda n: f"2024-01-05 00:00:{n / 25:06.3f}", lambda n: (4, 14), 10, 255, 0),
    "tenths": (lambda n: f"22:14:{17 + n / 25:04.1f}", lambda n: (8, 172), 13, 255, None),
    "large": (lambda n: f"00:{n / 25:06.3f}", lambda n: (110, 30), 24, 230, None),
    "small": (lambda n: f"CAM 2 00:00:{n / 25:06.3f}", lambda n: (200, 176), 6, 255, None),
    "dark counter": (lambda n: f"{n + 130:04d}", lambda n: (10, 170), 16, 0, 255),
    "ticker": (
        lambda n: "News from the ward today, and more of the same at nine",
        lambda n: (-2 * n, 174),
        12,
        255,
        30,
    ),
}


def with_text(folder, source, text, place, height, ink, box):
    """Drawn here, since not every ffmpeg has `drawtext` and a font."""
    font = cv2.FONT_HERSHEY_SIMPLEX
    scale = cv2.getFontScaleFromHeight(font, height)
    for number in range(50):
        layer, (left, base) = np.zeros((180, 320, 4), np.uint8), place(number)
        if box is not None:
            width = cv2.getTextSize(text(0), font, scale, 1)[0][0]
            cv2.rectangle(layer, (left - 2, base - height - 2), (left + width + 2, base + 3), (box, box, box, 255), -1)
        strokes = cv2.putText(np.zeros((180, 320), np.uint8), text(number), (left, base), font, scale, 255, 1)
        layer[strokes > 100] = ink, ink, ink, 255
        cv2.imwrite(str(folder / f"{number:02d}.png"), layer)
    return filmed_clip(folder / "text.mp4", f"{source}[scene];movie=%02d.png[text];[scene][text]overlay")


def crop(clip):
    box = Movement.of(clip).box(1.3, 0.25)
    return np.array([box.top, box.left, box.height, box.width])


@pytest.fixture(scope="module")
def motion_of():
    extractor = Extractor(RECIPE, torch.device("cpu"), "float32")
    return lambda clip: extractor([clip])[0, :, -sum(stream.width for stream in extractor.streams[-2:]) :].astype(float)


@pytest.fixture(scope="module", params=[ROOM, PLAIN_WALL], ids=["room", "wall"])
def without_text(request, motion_of, tmp_path_factory):
    """The scene, its crop, its motion, and how far another action's motion lies from that."""
    sources = [scene(place, request.param) for place in (SWAYING, JUMPING)]
    plain, other = (filmed_clip(tmp_path_factory.mktemp("plain") / "clip.mp4", source) for source in sources)
    motion = motion_of(plain)
    return sources[0], crop(plain), motion, np.linalg.norm(motion_of(other) - motion)


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_changing_text_moves_neither_the_crop_nor_the_motion(overlay, without_text, motion_of, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, plain_crop, motion, between_actions = without_text
    marked = with_text(tmp_path, source, *OVERLAYS[overlay])
    assert crop(without_overlays(marked, RECIPE.flow)) == pytest.approx(plain_crop, abs=0.08)
    assert np.linalg.norm(motion_of(marked) - motion) < between_actions / 2


def test_with_the_setting_off_a_clock_counts_as_motion(motion_of, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    marked = with_text(tmp_path, scene(), *OVERLAYS["large"])
    extractor = Extractor(RECIPE.changed({"embed": {"ignore_overlays": False}}), torch.device("cpu"), "float32")
    cleaned = motion_of(marked)
    assert np.linalg.norm(extractor([marked])[0, :, -cleaned.shape[1] :] - cleaned) > 0.5
    assert crop(marked)[0] < 0.05


@pytest.mark.parametrize("place", ["x=150+40*t:y=4", "x=290:y=140+4*sin(9*t)"])
def test_a_small_figure_at_the_edge_and_a_fixed_caption_are_left_alone(place, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clip = with_text(tmp_path, scene(place), lambda n: "Ward 3, camera 2", lambda n: (4, 172), 12, 255, None)
    assert without_overlays(clip, RECIPE.flow) is clip
