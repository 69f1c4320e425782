import csv
import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from ncd.cli.main import app
from ncd.errors import NcdError
from ncd.prediction.options import OutputFormat, Windowing
from ncd.prediction.output import formatted
from ncd.prediction.predictor import Predictor
from ncd.prediction.segments import TimedVerdict
from tests.video.footage import drift, film
from tests.video.mishaps import FILES, make


def ncd_predict(*arguments):
    return CliRunner().invoke(app, ["predict", *map(str, arguments)], catch_exceptions=False)


def test_bad_videos_are_named_and_the_rest_go_on(model_file, predictor, held_out_videos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(model_file, "model")
    for folder in ("videos", "nothing"):
        Path(folder).mkdir()
    Path("videos/bad\x1b[2J.mp4").write_text("not a video")
    shutil.copy(held_out_videos[0], "videos/good.mp4")

    result = ncd_predict("nothing", "missing.mp4", "videos", "--model", "model", "--format", "json")
    assert result.exit_code == 1
    failed = [line.partition(":")[0] for line in result.stderr.splitlines()]
    assert failed == ["failed nothing", "failed missing.mp4", r"failed videos/bad\x1b[2J.mp4"]
    (row,) = json.loads(result.stdout)
    verdict = predictor.predict(held_out_videos[0])
    assert (row["video"], row["label"]) == ("videos/good.mp4", verdict.label)
    assert row["confidence"] == pytest.approx(verdict.confidence, abs=1e-4)


def test_length_or_an_option_chooses_the_timeline(finished_project, predictor, tmp_path, monkeypatch):
    monkeypatch.chdir(finished_project.root)
    short, long = (film(tmp_path / f"{seconds}.mp4", drift(seconds=seconds, rate=2)) for seconds in (14, 16))
    asked = []

    judge = Predictor.timelines

    def timelines(self, videos, windowing, progress):
        asked.extend((video, windowing.window_seconds, windowing.hop_seconds) for video in videos)
        return judge(self, videos, Windowing(60))

    monkeypatch.setattr(Predictor, "timelines", timelines)
    for options, expected in {"": [long], "--whole": [], "--timeline": [long, short]}.items():
        asked.clear()
        result = ncd_predict(long, short, "--format=csv", "--window=2", "--hop=1", *options.split())
        assert result.exit_code == 0
        assert asked == [(video, 2, 1) for video in expected]
        assert [row["video"] for row in csv.DictReader(result.stdout.splitlines())] == [str(long), str(short)]


@pytest.mark.parametrize("option", ["--window=0", "--window=nan", "--window=600", "--hop=-1", "--hop=inf"])
def test_impossible_windows_are_refused(option):
    with pytest.raises(NcdError, match=option[2:].partition("=")[0]):
        ncd_predict("video.mp4", option)


def test_a_missing_model_is_named_without_control_characters():
    with pytest.raises(NcdError, match=r"no model file at a\\x1bb"):
        ncd_predict("video.mp4", "--model", "a\x1bb")


@pytest.mark.parametrize("output_format", OutputFormat)
def test_names_never_reach_the_terminal_raw(output_format):
    name = "=é\x1b]0;x\x07\r\n\x9b\u202e\udcff"
    text = formatted([(Path(name), TimedVerdict(name, 0.5, name, 0, 1))], output_format)
    assert text.replace("\n", "").isprintable()
    if output_format == OutputFormat.JSON:
        assert json.loads(text)[0]["label"] == name
    else:
        assert len(text.splitlines()) == 2
        assert ("'=é" in text) == (output_format == OutputFormat.CSV)


def test_the_table_shows_clock_times():
    rows = [(Path("a.mp4"), TimedVerdict("unknown", 0.914, "walk", 59.97, 3725.5))]
    assert formatted(rows, OutputFormat.TABLE).splitlines() == [
        "video   start        end  label    confidence  best class",
        "a.mp4  1:00.0  1:02:05.5  unknown        0.91  walk",
    ]


def test_a_short_video_gets_no_label_in_its_hole(model_file, tmp_path, caplog):
    video = make(tmp_path / "hole.mov", FILES["mpeg4.mov"][0], "hole").path
    rows = json.loads(ncd_predict(video, "--model", model_file, "--format", "json").stdout)
    assert [(row["start_seconds"], row["end_seconds"]) for row in rows] == [(0, 2.4), (4.4, 8)]
    assert "hole.mov: its frames from 2.40 to 4.40 s cannot be decoded" in caplog.text


def test_a_second_prediction_decodes_nothing(predictor, held_out_videos, monkeypatch):
    video = held_out_videos[0]
    first = predictor.predict(video), predictor.timeline(video)
    monkeypatch.setenv("PATH", "")
    assert (predictor.predict(video), predictor.timeline(video)) == first
