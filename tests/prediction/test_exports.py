import csv
import html
import io
import json
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image
from pympi.Elan import Eaf

from ncd.core.tables import unguard
from ncd.errors import NcdError
from ncd.evaluation.ethogram import AXIS_PIXELS, COLOURS, GREYS, LANE_COLOUR, ethogram_png
from ncd.evaluation.timelines import LabelledSpan
from ncd.prediction.exports import check_exports, write_exports
from ncd.prediction.exports.folder import RECORD
from ncd.prediction.options import Export, OutputFormat
from ncd.prediction.output import formatted
from ncd.prediction.scoring import score_tables
from ncd.prediction.segments import TimedVerdict, Timeline

LABELS = ["fall", "never", "walk", "idle", "unknown"]
# With a gap from 6 to 8 s.
SPANS = [(0, 2.5, "walk"), (2.5, 3.5, "fall"), (3.5, 6, "walk"), (8, 12, "walk"), (12, 3723.004, "idle")]
QUICK = [Export.ELAN, Export.VTT, Export.STEPS, Export.BUDGET]


def timeline(video, spans=SPANS, labels=LABELS, steps=4):
    starts = np.arange(steps) / 2
    probabilities = np.random.default_rng(0).dirichlet(np.ones(len(labels)), steps).astype(np.float32)
    segments = [TimedVerdict(label, 0.9, label, start, end) for start, end, label in spans]
    return Timeline(Path(video), segments, labels, np.c_[starts, starts + 0.5], probabilities)


def exported(folder, kind, *timelines):
    (path,) = write_exports(timelines, folder, [kind])
    return path


def elan_spans(path):
    annotations = Eaf(path, suppress_version_warning=True).get_annotation_data_for_tier("action")
    return [(start / 1000, end / 1000, label) for start, end, label in annotations]


def boris_spans(observation):
    """As BORIS pairs them, once it has sorted them."""
    spans, started = [], {}
    for seconds, _, label, *_ in sorted(observation["events"]):
        if label in started:
            spans.append((started.pop(label), seconds, label))
        else:
            started[label] = seconds
    assert not started
    return spans


def table(path):
    return list(csv.reader(io.StringIO(path.read_text("utf-8"))))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def pixels_of(colour, png):
    """Their rows and columns."""
    picture = np.asarray(Image.open(io.BytesIO(png)).convert("RGB")).astype(int)
    return np.nonzero((np.abs(picture - 255 * np.array(to_rgb(colour))) <= 1).all(axis=2))


def test_elan_holds_the_segments_and_links_the_video(tmp_path):
    video = tmp_path / "my videos" / "é 100%.mp4"
    path = exported(tmp_path / "out", Export.ELAN, timeline(video))
    assert elan_spans(path) == SPANS
    root = ElementTree.parse(path).getroot()
    assert root.get("AUTHOR") == "ncd"
    assert root.find("HEADER/MEDIA_DESCRIPTOR").attrib == {
        "MEDIA_URL": video.as_uri(),
        "RELATIVE_MEDIA_URL": "../my videos/é 100%25.mp4",
        "MIME_TYPE": "video/mp4",
    }
    numbers = [int(each.get("ANNOTATION_ID")[1:]) for each in root.iter("ALIGNABLE_ANNOTATION")]
    assert int(root.findtext("HEADER/PROPERTY[@NAME='lastUsedAnnotationId']")) == max(numbers)


@pytest.mark.parametrize("spans", [SPANS, []])
def test_elan_is_valid(tmp_path, public_data, spans):
    etree = pytest.importorskip("lxml.etree")
    schema = etree.XMLSchema(file=str(public_data / "annotations/elan/EAFv3.0.xsd"))
    path = exported(tmp_path, Export.ELAN, timeline(tmp_path / "a [1] 100% #2\x07.xyz", spans))
    schema.assertValid(etree.fromstring(path.read_bytes()))


def test_boris_has_an_observation_of_states_for_each_video(tmp_path):
    sound, silent, gone = (tmp_path / name for name in ("sound.mov", "silent.mov", "gone.mov"))
    sources = ["-f", "lavfi", "-i", "testsrc=d=2:s=32x32:r=12.5", "-f", "lavfi", "-i", "sine=d=2"]
    subprocess.run(["ffmpeg", "-v", "error", *sources, sound, "-an", silent], check=True)
    timelines = timeline(sound), timeline(silent, [(0, 1, "fall")]), timeline(gone)
    project = json.loads(exported(tmp_path / "out", Export.BORIS, *timelines).read_text("ascii"))
    assert project["project_description"].startswith("Predicted by ncd")
    behaviours = [(each["code"], each["type"]) for each in project["behaviors_conf"].values()]
    assert behaviours == [(label, "State event") for label in LABELS]
    observations = project["observations"]
    assert [boris_spans(each) for each in observations.values()] == [SPANS, [(0, 1, "fall")], SPANS]
    assert observations["sound"]["file"]["1"] == [str(sound)]
    assert observations["sound"]["media_info"]["hasAudio"] == {str(sound): True}
    facts = [observations["silent"]["media_info"][name][str(silent)] for name in ("fps", "length", "hasAudio")]
    assert facts == [12.5, 2, False]


def test_boris_has_every_field_of_a_project_that_boris_saved(tmp_path, public_data):
    theirs = json.loads((public_data / "annotations/boris/test.boris").read_bytes())
    ours = json.loads(exported(tmp_path, Export.BORIS, timeline("a.mp4")).read_bytes())
    assert set(theirs) <= set(ours)
    assert set(theirs["behaviors_conf"]["1"]) <= set(ours["behaviors_conf"]["0"])
    sample, observation = theirs["observations"]["offset neg"], ours["observations"]["a"]
    assert set(sample) <= set(observation) and set(sample["media_info"]) <= set(observation["media_info"])


@pytest.mark.parametrize("kind", [Export.ELAN, Export.BORIS])
def test_an_export_scores_as_its_own_timeline(tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    timelines = [
        timeline("mon/é 100%.mp4"),
        timeline("tue/é 100%.mp4", [(0, 4, "<b>歩く"), (4, 9, "unknown")], ["<b>歩く", "unknown"]),
    ]
    rows = [(each.video, segment) for each in timelines for segment in each.segments]
    Path("timelines.csv").write_text(formatted(rows, OutputFormat.CSV), "utf-8")
    write_exports(timelines, Path("out"), [kind, Export.VTT, Export.STEPS, Export.BUDGET])
    scores = score_tables(Path("timelines.csv"), Path("out"))
    assert (scores.recordings, scores.timeline.accuracy, scores.timeline.f1_at_25) == (2, 1, 1)
    seconds = {label: score.seconds for label, score in scores.timeline.classes.items() if score.seconds}
    assert seconds == {"<b>歩く": 4, "fall": 1, "idle": 3711, "walk": 9}


def test_subtitles(tmp_path):
    path = exported(tmp_path, Export.VTT, timeline("a.mp4", [(0, 59.9996, "walk"), (61, 3723.004, "idle")]))
    assert path.read_text() == "WEBVTT\n\n00:00:00.000 --> 00:01:00.000\nwalk\n\n00:01:01.000 --> 01:02:03.004\nidle\n"


def test_steps(tmp_path):
    predicted = timeline("a.mp4")
    header, *rows = table(exported(tmp_path, Export.STEPS, predicted))
    assert header == ["start_seconds", "end_seconds", *LABELS]
    np.testing.assert_allclose(np.array(rows, float), np.c_[predicted.step_seconds, predicted.probabilities], atol=1e-4)


def test_the_budget_counts_bouts_and_leaves_out_gaps(tmp_path):
    _, *rows = table(exported(tmp_path, Export.BUDGET, timeline("a.mp4", SPANS[:4]), timeline("b.mp4", [])))
    figures = {(video, label): list(map(float, rest)) for video, label, *rest in rows}
    assert figures.pop(("a.mp4", "walk")) == [9, 0.9, 3, 3, 2.5, 4]
    assert figures.pop(("a.mp4", "fall")) == [1, 0.1, 1, 1, 1, 1]
    assert list(figures.values()) == [[0] * 6] * 8


def test_a_segment_of_under_a_millisecond_splits_no_bout(tmp_path):
    spans = [(-0.02, 1, "walk"), (1, 1.0002, "fall"), (1.0002, 2, "walk")]
    assert elan_spans(exported(tmp_path, Export.ELAN, timeline("a.mp4", spans))) == [(0, 2, "walk")]


@pytest.mark.filterwarnings("error")
def test_users_text_stays_text(tmp_path):
    labels = ["<b>&amp;", "a --> b", "=cmd", r"$\nonsense$", "歩く ходьба", "x\x1b\n\ny\uffff"]
    shown = [*labels[:-1], "x\\x1b\\n\\ny\ufffd"]
    spans = [(start, start + 1, label) for start, label in enumerate(labels)]
    video = "=$\\x$ <i>\x1b\udcff.mp4"
    eaf, vtt, steps, _, boris, budget = write_exports([timeline(video, spans, labels)], tmp_path, list(Export))
    assert eaf.name.endswith("x$ _i___.eaf")
    assert [label for *_, label in elan_spans(eaf)] == shown
    link = ElementTree.parse(eaf).find("HEADER/MEDIA_DESCRIPTOR").get("RELATIVE_MEDIA_URL")
    assert unquote(link, errors=sys.getfilesystemencodeerrors()).endswith(Path(video).name)
    (observation,) = json.loads(boris.read_text("ascii"))["observations"].values()
    assert [label for *_, label in boris_spans(observation)] == shown
    cues = [cue.splitlines()[1] for cue in vtt.read_text("utf-8").split("\n\n")[1:]]
    assert list(map(html.unescape, cues)) == shown and not set("<>") & set("".join(cues))
    assert list(map(unguard, table(steps)[0][2:])) == [unguard(row[1]) for row in table(budget)[1:]] == shown
    assert not any(cell.startswith("=") for path in (steps, budget) for row in table(path) for cell in row)


@pytest.mark.parametrize(
    ("videos", "names"),
    [
        (["a.mp4", "a.avi", "b.mp4"], ["a_mp4", "a_avi", "b"]),
        (["mon/cam.mp4", "tue/CAM.mp4"], ["mon_cam", "tue_CAM"]),
        (["mon/x/cam.mp4", "tue/x/cam.mp4"], ["mon_x_cam", "tue_x_cam"]),
        (["a.mp4", "x/../a.mp4"], ["a"]),
        (["x/a.mp4", "x/a.avi", "y/a.mp4", "a_avi.mp4", "a<.mp4", "a>.mp4", "é" * 125 + ".mp4"], None),
    ],
)
def test_videos_of_one_name_get_files_of_their_own(tmp_path, videos, names):
    timelines = [timeline(tmp_path / video, [(0, 1 + number, "walk")]) for number, video in enumerate(videos)]
    paths = write_exports(timelines, tmp_path / "out", [Export.ELAN])
    if names:
        assert [path.stem for path in paths] == names
    else:
        assert [elan_spans(path)[0][1] for path in paths] == list(range(1, len(videos) + 1))


def test_a_video_keeps_its_name_in_later_runs_and_after_a_move(tmp_path):
    def name(project, video):
        return exported(project / "out", Export.VTT, timeline(project / video)).stem

    before, after = tmp_path / "before", tmp_path / "after"
    videos = ["mon/cam.mp4", "tue/cam.mp4", "mon/cam.avi"]
    assert [name(before, video) for video in videos * 2] == ["cam", "tue_cam", "cam_avi"] * 2
    before.rename(after)
    assert [name(after, video) for video in videos[::-1]] == ["cam_avi", "tue_cam", "cam"]


def test_untouched_exports_are_replaced(tmp_path):
    first = write_exports([timeline("a.mp4")], tmp_path, QUICK)
    first[1].write_bytes(first[1].read_bytes().replace(b"\n", b"\r\n"))
    with (tmp_path / RECORD).open("a") as record:
        record.write('\n{"file": "cut sh')
    for label in ("fall", "walk"):
        assert write_exports([timeline("a.mp4", [(0, 1, label)])], tmp_path, QUICK) == first
        assert elan_spans(first[0]) == [(0, 1, label)]
    assert set(contents(tmp_path)) == {RECORD, *(path.name for path in first)}


@pytest.mark.parametrize("kind", [*QUICK, Export.BORIS])
@pytest.mark.parametrize("was_ours", [True, False])
def test_a_users_work_is_refused_before_anything_is_written(tmp_path, kind, was_ours):
    path = exported(tmp_path, kind, timeline("a.mp4"))
    path.write_bytes(path.read_bytes().replace(b"fall", b"jump"))
    if not was_ours:
        (tmp_path / RECORD).unlink()
    before = contents(tmp_path)
    with pytest.raises(NcdError, match=f"^will not overwrite '{path.name}' in .*folder$"):
        write_exports([timeline("b.mp4"), timeline("a.mp4")], tmp_path, list(Export))
    with pytest.raises(NcdError, match=path.name):
        check_exports([Path("a.mp4")], tmp_path, [kind])
    check_exports([Path("a.mp4")], tmp_path, set(Export) - {kind})
    assert contents(tmp_path) == before


def test_no_timelines_leave_earlier_exports_alone(tmp_path):
    write_exports([timeline("a.mp4")], tmp_path, QUICK)
    before = contents(tmp_path)
    assert write_exports([], tmp_path, list(Export)) == []
    assert contents(tmp_path) == before


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(NcdError, match="is a file"):
        check_exports([Path("a.mp4")], tmp_path / "out", QUICK)


def test_heavy_libraries_wait_until_their_export_is_asked_for():
    code = "import sys, ncd.prediction.exports; print({'matplotlib', 'pympi'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_eight_hours_take_seconds(tmp_path):
    spans = [(6 * number, 6 * number + 6, LABELS[number % 5]) for number in range(4800)]
    started = time.process_time()
    paths = write_exports([timeline("a.mp4", spans, steps=57_600)], tmp_path, list(Export))
    assert time.process_time() - started < 15
    assert elan_spans(paths[0]) == spans and len(table(paths[2])) == 57_601


@pytest.mark.parametrize("start", [0, 7200, 28_799])
def test_the_ethogram_shows_one_second_of_eight_hours_in_its_place(start):
    spans = [LabelledSpan(0, start, "idle"), LabelledSpan(start, start + 1, "fall")]
    png = ethogram_png({"predicted": [*spans, LabelledSpan(start + 1, 28_800, "idle")]}, ["fall", "idle"], "")
    rows, columns = pixels_of(COLOURS[0], png)
    assert len(rows) >= 12
    lane_rows, lane_columns = pixels_of(LANE_COLOUR, png)
    left = lane_columns[lane_rows == rows.min() - 3].max() - AXIS_PIXELS
    assert columns.mean() - left == pytest.approx(start / 28_800 * AXIS_PIXELS, abs=4)


def test_the_ethogram_draws_a_flickering_label_lower_than_a_steady_one():
    flicker = [LabelledSpan(start, start + 0.5, "a") for start in range(0, 28_800, 20)]
    png = ethogram_png({"predicted": [*flicker, LabelledSpan(0, 28_800, "b")]}, ["a", "b"], "")
    assert 0 < len(pixels_of(COLOURS[0], png)[0]) < len(pixels_of(COLOURS[1], png)[0]) / 2


def test_the_ethogram_leaves_gaps_empty_and_draws_unknown_in_grey():
    png = ethogram_png({"predicted": [LabelledSpan(0, 4, "unknown"), LabelledSpan(6, 10, "unknown")]}, ["a"], "")
    for colour in (GREYS["unknown"], LANE_COLOUR):
        rows, columns = pixels_of(colour, png)
        along = columns[rows == np.bincount(rows).argmax()]
        assert len(along) == pytest.approx(0.8 * AXIS_PIXELS, abs=20)


def test_the_ethogram_sets_tracks_on_one_clock():
    tracks = {"predicted": [LabelledSpan(0, 5, "a")], "annotated": [LabelledSpan(0, 10, "a")], "none": []}
    png = ethogram_png(tracks, ["a"], "")
    (upper_rows, upper), (lower_rows, lower) = (
        pixels_of(colour, png) for colour in (COLOURS[0], 0.6 * np.array(COLOURS[0]) + 0.4)
    )
    assert upper_rows.max() < lower_rows.min() and upper.min() == lower.min()
    assert (np.ptp(upper), np.ptp(lower)) == pytest.approx((AXIS_PIXELS / 2, AXIS_PIXELS), abs=2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("tracks", [{}, {"predicted": []}, {"predicted": [LabelledSpan(0, 0.04, "a" * 500)]}])
def test_the_ethogram_of_next_to_nothing(tracks):
    assert Image.open(io.BytesIO(ethogram_png(tracks, [], "b" * 500))).width < 2 * AXIS_PIXELS
