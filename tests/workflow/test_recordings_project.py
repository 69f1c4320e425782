"""A project of uncut recordings, from no labels to a timeline, under real DVC."""

import csv
import json
import re
import shutil

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

import ncd
from ncd.cli.main import app
from ncd.datasets.demo.plan import DemoParams, recording_rows
from ncd.datasets.demo.render import write_recording
from ncd.methods.model_parts import read_parts, write_parts
from ncd.prediction.options import Windowing
from ncd.workflow import paths
from ncd.workflow.project.create import create_project
from tests.browsing import run_stages, serving
from tests.project import Project, stages_run
from tests.running import entries
from tests.video.footage import film

DEMO = DemoParams(seed=3, width=96, height=72, recording_seconds=45)
# One camera. The last is kept from the project.
NUMBERS = (1, 3, 5, 7)


def write_table(path, rows, columns=("path", "label", "start", "end")):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture(scope="module")
def answered(tmp_path_factory, tiny_steps):
    """The project after one round of answers, and what each of its two runs printed."""
    folder = tmp_path_factory.mktemp("recordings")
    for number in NUMBERS:
        write_recording(DEMO, number, folder / ("new" if number == NUMBERS[-1] else "footage"))
    (folder / "footage/recordings/broken.mp4").write_text("no video")
    create_project(folder / "project", folder / "footage")
    project = Project(folder / "project")
    project.set({f"steps.{name}": value for name, value in tiny_steps.items()} | {"timeline.questions": 30})
    first = project.run("dvc", "repro").stdout
    assert not (project.root / paths.MODEL).exists() and project.json("metrics/timeline.json") == {}

    truth = [row for number in NUMBERS for row in recording_rows(DEMO, number)]
    questions = list(csv.DictReader((project.root / paths.TIMELINE / "questions.csv").open()))
    for asked in questions:
        middle = float(asked["#start"]) + 0.25
        rows = (r for r in truth if r["path"] == asked["path"] and float(r["start"]) <= middle < float(r["end"]))
        asked["label"] = next((row["label"] for row in rows), "idle")
    write_table(project.root / "labels.csv", questions, list(questions[0]))
    return project, first, project.run("dvc", "repro").stdout


def predict(project, monkeypatch, *arguments):
    monkeypatch.chdir(project.root)
    result = CliRunner().invoke(app, ["predict", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def test_answers_reach_the_model_without_reading_a_video_again(answered):
    project, first, second = answered
    assert "no model yet" in first and "broken.mp4 is left out" in first
    assert stages_run(second) == {"code", "scan", "timeline", "open_world", "evaluate", "report"}
    assert "warning" not in second.partition("Running stage 'timeline'")[2] and "always '" in second
    metrics = project.json("metrics/timeline.json")
    assert {"accuracy", "accuracy_se", "baseline_accuracy", "beats_baseline", "calibration_error"} <= set(metrics)
    assert {"walking", "sitting"} <= set(metrics["classes"])


def test_the_report_shows_new_questions_and_an_ethogram_of_each_recording(answered, open_page):
    project = answered[0]
    page = open_page((project.root / paths.REPORT).as_uri())
    expect(page.locator(".ethogram")).to_have_count(3)
    page.click("a[href='#next']")
    expect(page.locator(".tile img").nth(3)).to_be_attached()
    asked = {tile.get_attribute("data-key") for tile in page.locator(".tile").all()}
    assert asked.isdisjoint(
        f"{key[:20]}_{round(1000 * start)}-{round(1000 * end)}" for key, start, end in said(project)
    )
    page.click("a[href='#skipped']")
    expect(page.locator("main")).to_contain_text("broken.mp4")


def said(project):
    recordings = project.json(paths.RECORDINGS)["recordings"]
    return [(each["key"], start, end) for each in recordings for start, end, _ in each["spans"]]


def test_a_span_is_played_labelled_and_learned_as_the_pipeline_then_learns_it(
    answered, open_page, tmp_path, monkeypatch
):
    project = answered[0].copy(tmp_path / "project")
    with serving(project) as server:
        page = open_page(server.address)
        page.click(".ethogram a")
        box = page.locator(".studio canvas.predicted").bounding_box()
        page.mouse.move(box["x"] + box["width"] * 12 / 45, box["y"] + 5)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] * 24 / 45, box["y"] + 5, steps=3)
        page.mouse.up()
        expect(page.locator(".span")).to_have_text("0:12.0 to 0:24.0")
        # That lies in the third piece of the video.
        page.wait_for_function("() => Math.abs(document.querySelector('video').currentTime - 4) < 0.1")
        expect(page.locator(".busy")).to_have_count(0)
        page.keyboard.type("ldance\n")
        expect(page.locator("#change")).to_contain_text("s of other time changed")
        expect(page.locator("#classes")).to_contain_text("dance")
        # The next question may be in another recording, which then has a doubt.
        for key in "end":
            page.keyboard.press("Escape")
            expect(page.locator(".span")).to_contain_text("Drag")
            page.keyboard.press(key)
            expect(page.locator(".span")).to_contain_text(re.compile(r"\d to \d"))
        page.keyboard.press("m")
        expect(page.locator(".tile")).to_have_count(24)
        shown = {track["caption"]: track["predicted"] for track in server.get("api/recordings")["tracks"]}
    run_stages(project, monkeypatch, "scan", "timeline")
    model = ncd.TimelineModel.load(paths.TIMELINE / "model.safetensors")
    first = project.json(paths.RECORDINGS)["recordings"][1]
    assert [12, 24, "dance"] in first["spans"]
    steps = ncd.Steps.load(paths.STEPS / first["key"], model.settings_, model.provenance_)
    assert [list(span) for span in model.predict(steps)] == [segment[:3] for segment in shown[first["path"]]]


def test_a_new_recording_gets_a_timeline_from_features_that_are_kept(answered, monkeypatch, tmp_path):
    project = answered[0]
    video = next((project.root.parent / "new/recordings").iterdir())
    (tmp_path / "said.csv").write_text(said := predict(project, monkeypatch, video, "--format", "csv", "-o", tmp_path))
    write_table(tmp_path / "truth.csv", recording_rows(DEMO, NUMBERS[-1]))
    scored = CliRunner().invoke(
        app, ["score", str(tmp_path / "said.csv"), str(tmp_path / "truth.csv"), "--format=json"]
    )
    scores = json.loads(scored.stdout)
    # The encoder's weights are random, so only what motion shows can be expected.
    assert scores["classes"]["walking"]["precision"] > 0.7 and scores["classes"]["walking"]["recall"] > 0.4
    assert [row["label"] for row in csv.DictReader(said.splitlines())][-1] == "idle"
    assert len((tmp_path / f"{video.stem}.steps.csv").read_text().splitlines()) == 91

    kept = {path: path.stat().st_mtime_ns for path in entries(project, "steps")}
    copy = shutil.copy(video, tmp_path / "copy.mp4")
    assert predict(project, monkeypatch, copy, "--format", "csv") == said.replace(str(video), str(copy))
    assert {path: path.stat().st_mtime_ns for path in entries(project, "steps")} == kept and len(kept) == 4


def test_a_blank_video_is_unknown_whole_or_as_a_timeline(answered, monkeypatch, tmp_path):
    black = film(tmp_path / "black.mp4", "color=black:s=64x48:d=3")
    for options in ([], ["--whole"]):
        (row,) = json.loads(predict(answered[0], monkeypatch, black, "--format", "json", *options))
        assert (row["label"], row["best_class"], row["end_seconds"]) == ("unknown", None, 3)


def test_a_file_with_both_models_uses_each_for_its_own_kind_of_video(answered, finished_project, tmp_path, monkeypatch):
    monkeypatch.setenv("NCD_STORE", str(tmp_path / "store"))
    of_clips, of_recordings = finished_project.root / paths.MODEL, answered[0].root / paths.MODEL
    write_parts(both := tmp_path / "both", read_parts(of_clips) | read_parts(of_recordings))
    clip, predictor = next((finished_project.root / "data/demo/walking").iterdir()), ncd.Predictor.load(both)
    assert predictor.predict(clip) == ncd.Predictor.load(of_clips).predict(clip)
    assert predictor.timeline(clip) == ncd.Predictor.load(of_recordings).timeline(clip)
    assert predictor.timeline(clip, Windowing()) == ncd.Predictor.load(of_clips).timeline(clip)


def test_other_weights_under_the_same_name_are_refused(answered, tmp_path, monkeypatch):
    monkeypatch.setenv("NCD_STORE", str(tmp_path / "store"))
    model = ncd.TimelineModel.load(answered[0].root / paths.MODEL)
    weights = shutil.copytree(model.settings_.weights, tmp_path / "weights") / "model.safetensors"
    model.settings_ = model.settings_.model_copy(update={"weights": str(weights.parent)})
    assert ncd.Predictor(model).classes == model.classes_
    weights.write_bytes(weights.read_bytes()[:-4] + b"\0\0\0\x3f")
    with pytest.raises(ncd.NcdError, match="trained with other weights"):
        ncd.Predictor(model)
