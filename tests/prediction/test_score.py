import csv
import json
import random

import pytest
from typer.testing import CliRunner

from ncd.cli.main import app
from ncd.errors import NcdError
from ncd.evaluation.timelines import LabelledSpan, Recording, score_timelines
from ncd.prediction.scoring import score_tables
from tests.annotating import observation, write_boris, write_elan

ANNOTATED = "path,label,start,end\na.mp4,Walk,0,10\na.mp4,fall,10,11\na.mp4,Walk,11,15\na.mp4,fall,30,32\nb.mp4,sit,,\n"
PREDICTED = """video,start_seconds,end_seconds,label,confidence,best_class
day1/a.mp4,0,11.5,walk,0.9,walk
day1/a.mp4,11.5,13,fall,0.9,fall
day1/a.mp4,13,20,unknown,0.9,walk
day1/a.mp4,20,22,fall,0.9,fall
day1/a.mp4,22,40,walk,0.9,walk
"""


@pytest.fixture
def tables(tmp_path):
    def write(predicted=PREDICTED, annotated=ANNOTATED):
        files = tmp_path / "timelines.csv", tmp_path / "clips.csv"
        for file, text in zip(files, (predicted, annotated), strict=True):
            file.write_text(text)
        return files

    return write


def test_every_figure_by_hand(tables, caplog):
    scores = json.loads(CliRunner().invoke(app, ["score", *map(str, tables()), "--format", "json"]).stdout)
    assert "no timeline: 'b.mp4'" in caplog.text
    assert (scores["accuracy"], scores["mean_recall"]) == pytest.approx((10.5 / 17, 10.5 / 14 / 2))
    # Of four true and four predicted segments only the first walk is a hit.
    assert scores["f1_at_25"] == pytest.approx(2 / 8)
    assert scores["classes"]["Walk"]["precision"] == pytest.approx(10.5 / 13.5)
    assert list(scores["classes"]["fall"].values()) == [3, 0, 0, 2, 1, 1, 1]
    assert scores["baseline"] == pytest.approx(
        {"always": "Walk", "accuracy": 14 / 17, "mean_recall": 0.5, "f1_at_25": 2 / 6}
    )
    assert "no better than always answering 'Walk'" in score_tables(*tables()).as_text()


def test_a_span_inside_or_across_the_end_of_another_holds(tables):
    nested = "path,label,start,end\na.mp4,fall,10,11\na.mp4,Walk,0,15\na.mp4,fall,30,32\n"
    across = ANNOTATED.replace("0,10", "0,10.7")
    assert score_tables(*tables(annotated=nested)) == score_tables(*tables(annotated=across)) == score_tables(*tables())


def test_a_whole_clip_is_annotated_to_its_end(tables):
    scores = score_tables(*tables("video,start_seconds,end_seconds,label\nb.mp4,0,3,sit\nb.mp4,3,4,walk\n"))
    assert (scores.timeline.accuracy, scores.timeline.classes["sit"].seconds) == (0.75, 4)


@pytest.mark.parametrize(
    ("predicted", "annotated", "cause"),
    [
        (PREDICTED, ANNOTATED + "a.mp4,sit,10,11\n", "a.mp4 is both 'fall' and 'sit' from 10 s"),
        (PREDICTED + "day2/a.mp4,0,1,walk,1,walk\n", ANNOTATED, "could pair up in more than one way"),
        (PREDICTED, ANNOTATED.replace("a.mp4", "day2/a.mp4"), "annotates no time"),
        ("path,label\na.mp4,walk\n", ANNOTATED, "has no end"),
    ],
)
def test_what_cannot_be_scored_is_named(tables, predicted, annotated, cause):
    with pytest.raises(NcdError, match=cause):
        score_tables(*tables(predicted, annotated))


def test_the_longest_shared_path_pairs_videos_of_one_name(tables):
    predicted = "video,start_seconds,end_seconds,label\n/x/day1/a.mp4,0,2,sit\n/x/a.mp4,0,2,walk\n"
    assert score_tables(*tables(predicted, "path,label\na.mp4,walk\nday1\\a.mp4,sit\n")).timeline.accuracy == 1


@pytest.mark.parametrize("seed", range(20))
def test_the_truth_scores_one_however_it_is_cut_and_whatever_fills_its_gaps(seed):
    generator, annotated, predicted, time = random.Random(seed), [], [], 0
    for _ in range(12):
        end, label = time + generator.uniform(0.6, 9), generator.choice("abc")
        cut = generator.uniform(time, end)
        if not annotated or generator.random() < 0.7:
            annotated.append(LabelledSpan(time, end, label))
        predicted += [LabelledSpan(time, cut, label), LabelledSpan(cut, end, label)]
        time = end
    score = score_timelines([Recording(annotated, predicted), Recording([], predicted)])
    assert (score.accuracy, score.mean_recall, score.f1_at_25) == (1, 1, 1)
    assert all(each.events_found == each.events for each in score.classes.values())


def test_always_walking_on_real_annotations(public_data, tables):
    annotations = public_data / "room/clips.csv"
    with annotations.open() as file:
        rows = "".join(f"{path},0,999,walk\n" for path in {row["path"] for row in csv.DictReader(file)})
    score = score_tables(tables(f"video,start,end,label\n{rows}")[0], annotations).timeline
    assert (score.accuracy, score.mean_recall, score.f1_at_25) == pytest.approx((0.387, 0.125, 0.065), abs=0.002)
    assert (score.classes["fall"].events, score.classes["fall"].events_found) == (19, 0)


def test_files_of_boris_and_elan_score_as_their_table_does(tables, tmp_path):
    timelines, table = tables()
    expected = score_tables(timelines, table)
    folder = tmp_path / "coded"
    folder.mkdir()
    with pytest.raises(NcdError, match="holds no file of BORIS or ELAN"):
        score_tables(timelines, folder)
    tiers = {"action": [(0, 15000, "Walk"), (10000, 11000, "fall"), (30000, 32000, "fall")]}
    write_elan(folder / "a.eaf", "file:///C:/videos/a.mp4", tiers, author="ncd")
    write_boris(folder / "p.boris", other=observation(["b.mp4"]))
    assert score_tables(timelines, folder / "a.eaf") == score_tables(timelines, folder) == expected
    with pytest.raises(NcdError, match=r"have no timeline: 'b\.mp4'"):
        score_tables(timelines, folder / "p.boris")


def test_a_namesake_from_another_folder_is_not_scored(tables, tmp_path):
    timelines, _ = tables()
    (tmp_path / "day2").mkdir()
    (tmp_path / "day2/a.mp4").touch()
    write_boris(tmp_path / "p.boris", one=observation(["day2/a.mp4"]))
    with pytest.raises(NcdError, match="have no timeline"):
        score_tables(timelines, tmp_path / "p.boris")
