import pytest

import ncd
from ncd.features.blank import is_blank
from ncd.prediction.segments import Verdict
from tests.features.scenes import JUMPING, PLAIN_WALL, RECIPE, STANDING, SWAYING, filmed_clip, scene
from tests.features.test_overlays import OVERLAYS, with_text
from tests.video.footage import film

FLAT = "color={}:s=320x180:r=25:d=2"


@pytest.mark.parametrize(
    "source",
    [
        FLAT.format("black"),
        FLAT.format("white"),
        "color=blue:s=64x48:r=25:d=1",
        FLAT.format("0x101010") + ",noise=alls=10:allf=t",
        FLAT.format("0x303030") + ",noise=alls=35:allf=t",
        FLAT.format("0x601810") + ",vignette,noise=alls=8:allf=t",
    ],
)
def test_a_flat_colour_or_a_covered_lens_is_blank(source, tmp_path):
    assert is_blank(filmed_clip(tmp_path / "clip.mp4", source))


def test_a_clock_on_a_black_picture_is_blank(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert is_blank(with_text(tmp_path, FLAT.format("black"), *OVERLAYS["tenths"]))


@pytest.mark.parametrize(
    "source",
    [
        scene(STANDING),
        scene(STANDING, PLAIN_WALL),
        scene("x=10:y=2", PLAIN_WALL),
        scene() + ",lutyuv=y=16+(val-16)/12:u=128:v=128,noise=alls=3:allf=t",
    ],
)
def test_a_motionless_distant_or_dark_scene_is_not_blank(source, tmp_path):
    assert not is_blank(filmed_clip(tmp_path / "clip.mp4", source))


def test_blank_video_is_unknown_even_to_a_model_that_rejects_nothing(tmp_path):
    videos = [film(tmp_path / f"{number}.mp4", scene(place)) for number, place in enumerate([SWAYING, JUMPING])]
    model = ncd.OpenWorld().fit(ncd.embed(videos, RECIPE, store=tmp_path / "store"), ["sway", "jump"])
    model.threshold.fill_(10)
    predictor = ncd.Predictor(model)
    assert predictor.predict(film(tmp_path / "black.mp4", FLAT.format("black"))) == Verdict("unknown", 1.0, None)

    covered = scene(seconds=9) + ",drawbox=c=0x202020:t=fill:enable='between(t,3,5.99)'"
    segments = predictor.timeline(film(tmp_path / "recording.mp4", covered))
    assert [segment.label == "unknown" for segment in segments] == [False, True, False]
    assert (segments[1].start_seconds, segments[1].end_seconds) == pytest.approx((3, 6), abs=0.1)
