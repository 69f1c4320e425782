"""Naming in the browser, judged by the file that is saved. Components 0 and 1 are known; 2 and 3 are clusters."""

import csv
import io
from dataclasses import replace

from ncd.core.tables import write_csv
from ncd.datasets.labelled_time import LabelledSpan
from ncd.evaluation.left_out import LeftOut, Segment, TimelineResults
from tests.review.material import key, make_inputs, path, row, with_labels
from tests.video.footage import counter, film


def saved_bytes(page):
    with page.expect_download() as download:
        page.click("#save")
    assert download.value.suggested_filename == "labels.csv"
    return download.value.path().read_bytes()


def saved_rows(page):
    text = saved_bytes(page).decode()
    assert text.startswith("\ufeffpath,label,key\r\n")
    return list(csv.reader(io.StringIO(text, newline="")))[1:]


def name_box(page, number):
    return page.get_by_label(f"Name of cluster {number}")


def clip(page, component, rank):
    return page.locator(f'.clip[data-key="{key(component, rank)}"]')


def typical_rows(component, label):
    return [row(component, rank, label) for rank in range(3)]


def test_a_name_or_ignoring_labels_the_typical_clips(open_report):
    page = open_report(make_inputs())
    name_box(page, 1).fill(" 跳ぶ ")
    page.locator(".ignore").nth(1).check()
    assert saved_rows(page) == typical_rows(2, "跳ぶ") + typical_rows(3, "(ignore)")


def test_given_names_are_suggested_and_one_name_merges(open_report):
    page = open_report(make_inputs())
    name_box(page, 1).fill("jump")
    name_box(page, 2).focus()
    assert page.eval_on_selector_all("#names option", "all => all.map(o => o.value)") == ["jump", "run", "walk"]
    name_box(page, 2).fill("jump")
    assert page.locator(".outcome").all_inner_texts() == ["Merges with cluster 2", "Merges with cluster 1"]
    assert saved_rows(page) == typical_rows(2, "jump") + typical_rows(3, "jump")


def test_single_clips_are_labelled_or_left_out(open_report):
    page = open_report(make_inputs())
    clip(page, 2, 1).locator("input").fill("run")
    name_box(page, 1).fill("jump")
    clip(page, 3, 5).locator("input").fill("wave")
    clip(page, 0, 9).locator("input").fill("run")
    for typical_or_doubtful in (0, 9):
        clip(page, 2, typical_or_doubtful).locator("button").click()
    expected = [row(0, 9, "run"), row(2, 1, "run"), row(2, 2, "jump"), row(2, 9, "(ignore)"), row(3, 5, "wave")]
    assert saved_rows(page) == expected


def test_renaming_rewrites_a_clusters_rows_and_keeps_all_others(open_report):
    others = [row(3, 4, "(ignore)"), ["x/gone.mp4", "hop", "dead"], ["x/typed.mp4", "hop", ""]]
    earlier = [row(1, 4, "walk"), row(2, 4, "hop"), row(2, 9, "sit"), *others]
    page = open_report(with_labels(make_inputs(clusters=("hop", "(ignore)")), earlier))
    assert name_box(page, 1).input_value() == "hop"
    assert page.locator(".ignore").nth(1).is_checked()
    assert saved_rows(page) == earlier
    name_box(page, 1).fill("jump")
    assert saved_rows(page) == [earlier[0], *typical_rows(2, "jump"), row(2, 4, "jump"), earlier[2], *others]
    name_box(page, 1).fill("")
    assert saved_rows(page) == [earlier[0], earlier[2], *others]


def test_a_row_without_a_key_is_renamed_too(open_report):
    of_an_older_file = [path(2, 0), "sit", "0"]
    inputs = with_labels(make_inputs(clusters=("hop",)), [[path(2, 0), "hop", ""], of_an_older_file])
    page = open_report(replace(inputs, labels={key(2, 0): "hop"}))
    name_box(page, 1).fill("jump")
    assert saved_rows(page) == [of_an_older_file, *typical_rows(2, "jump")]


def test_cells_are_guarded_and_quoted_as_python_does_it(open_report, tmp_path):
    texts = sorted(["=1+1", "+a", "-a", "@a", "\ta", "\ra", "'=a", "'a", 'a,"b"', "a;b", "a\nb", "007"])
    rows = [[text, text, f"dead{at}"] for at, text in enumerate(texts)]
    write_csv(tmp_path / "expected.csv", ["path", "label", "key"], rows)
    with (tmp_path / "expected.csv").open(encoding="utf-8-sig", newline="") as file:
        expected = list(csv.reader(file))[1:]
    assert ["'=1+1", "'=1+1"] in [cells[:2] for cells in expected]
    assert saved_rows(open_report(with_labels(make_inputs(), rows))) == expected


def test_leaving_warns_only_while_names_are_unsaved(open_report):
    page = open_report(make_inputs())
    dialogs = []
    page.on("dialog", lambda dialog: (dialogs.append(dialog.type), dialog.accept()))
    name_box(page, 1).press_sequentially("a")
    saved_bytes(page)
    page.reload()
    assert dialogs == []
    name_box(page, 1).press_sequentially("b")
    page.reload()
    assert dialogs == ["beforeunload"]


def test_an_answer_about_a_recording_is_saved_with_its_span(open_report, tmp_path):
    film(tmp_path / "<b>day.mp4", counter(6))
    asked = {
        "key": "a" * 20,
        "path": "<b>day.mp4",
        "start_seconds": 2.5,
        "end_seconds": 3,
        "guess": "<i>",
        "reason": "rare",
    }
    spans = [LabelledSpan(0, 4, "<i>"), LabelledSpan(4, 6, "sit")]
    timeline = TimelineResults(
        [LeftOut("<b>day.mp4", 6, spans, [Segment(0, 6, "sit", 0.5)])], [asked], ["<i>", "sit"], "parts"
    )
    page = open_report(replace(make_inputs(), timeline=timeline, root=tmp_path))
    assert "no better than always answering <i>" in page.get_by_role("alert").inner_text()
    page.locator(".questions input").fill("fall")
    assert saved_rows(page) == [["<b>day.mp4", "fall", "a" * 20 + "_2500-3000"]]
