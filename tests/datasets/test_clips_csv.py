import re
from datetime import date, time, timedelta

import openpyxl
import pytest

from ncd.core.tables import csv_text
from ncd.datasets.clips import Listed
from ncd.datasets.layouts import list_clips
from ncd.errors import NcdError
from ncd.prediction.output import COLUMNS


@pytest.fixture
def read(make_videos):
    def write_and_list(text, encoding="utf-8"):
        root = make_videos("x/a.mp4", "x/é b.mp4", "not listed/c.mp4")
        (root / "clips.csv").write_bytes(text.encode(encoding))
        return list_clips(root)

    return write_and_list


@pytest.mark.parametrize(
    "text",
    [
        "path,label,subset,start,end\nx/a.mp4,NA,train,1.5,75.125\nx/é b.mp4,007,,,\n",
        "\ufeff Path ;LABEL;Subset;Start;End\r\nx\\a.mp4;NA;Train;1,5;75,125\r\n;;;;\r\n\r\n.\\x\\é b.mp4;007;;0;",
        'My "clips, 2024\n\npath\tlabel\tsubset\tstart\tend\nx/a.mp4\tNA\ttrain\t1.5\t1:15.125\nx/é b.mp4\t007',
        ',path,label,subset,start,end,\r0, "x/a.mp4",NA ,train,15E-1,0:01:15.125,\r1,x/e\u0301 b.mp4,007,,,,\r',
        "path,label,subset,start,end\nx/a.mp4,NA,train,1.5,75.125\npath,label,subset,start,end\nx/é b.mp4,007",
    ],
    ids=["plain", "windows", "title", "index column", "joined"],
)
def test_every_way_of_saving_gives_the_same_clips(read, text):
    assert read(text) == [
        Listed("x/a.mp4", "NA", subsets=("train",), start_seconds=1.5, end_seconds=75.125),
        Listed("x/é b.mp4", "007"),
    ]


def test_groups_views_and_empty_labels(read):
    assert read("performance,view,group,label,path\np,v,g,,x/a.mp4") == [Listed("x/a.mp4", None, "g", "v", "p")]


def test_absolute_paths_become_relative(read, make_videos):
    root = make_videos("../outside.mp4")
    clips = read(f"path\n{root}/x/a.mp4\n{root.parent}/outside.mp4\nx/../../outside.mp4")
    assert [clip.path for clip in clips] == ["x/a.mp4", "../outside.mp4", "../outside.mp4"]


def test_accents_stored_apart_make_no_second_class(read):
    assert {clip.label for clip in read("path,label\nx/a.mp4,é\nx/é b.mp4,e\u0301")} == {"é"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x/a.mp4,walk", "has no header"),
        ("path,label\n", "lists no clips"),
        ("path,label,Label\nx/a.mp4,a,b", "line 1: two columns are called 'label'"),
        ("title\npath\n\nx/gone.mp4", "line 4: there is no file 'x/gone.mp4'"),
        ("path,label\n,walk", "line 2: the path is empty"),
        ("path,start\nx/a.mp4,1,5", "line 2: a value stands under no column name"),
        ('path,label\nx/a.mp4,"walk\nx/a.mp4,run', "line 2: a quoted value does not end"),
        ('path,label\nx/a.mp4,"walk\nx/a.mp4,run"', "line 2: .* holds a line break"),
        ("path,subset\nx/a.mp4,both", "line 2: subset must be train, val, test or empty"),
        ("video,file\nx/a.mp4,x/a.mp4", "'video' and 'file' could both be 'path'"),
        ("path,label\nx/a.mp4,#REF!", "line 2: '#REF!' is the error of a formula"),
        ("path,start,end,duration\nx/a.mp4,2,4,60", r"line 2: duration \(60\) is not the time from start to end"),
        ("path,end\nx/a.mp4,25:30:00", "line 2: end '25:30:00' is a day or more.* write 0:25:30"),
        ("path,start\nx/a.mp4,-1", "line 2: start must be seconds"),
        ("path,end\nx/a.mp4,nan", "line 2: end must be seconds"),
        ("path,start,end\nx/a.mp4,2,2", r"line 2: end \(2\) must come after start"),
        ('path,start\nx/a.mp4,"1,234"', "line 2: start '1,234' is ambiguous"),
        ("path;start;end\nx/a.mp4;0,5;1.234", "line 2: end '1.234' is ambiguous"),
    ],
)
def test_mistakes_are_named_with_their_line(read, text, message):
    with pytest.raises(NcdError, match=message):
        read(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("label", ["é", "café", "×", "€5", "ÄÖÜ", "½°", "l’eau"])  # noqa: RUF001
def test_excels_encodings_are_read(read, label, encoding):
    assert read(f"path,label\nx/a.mp4,{label}\n", encoding) == [Listed("x/a.mp4", label)]


@pytest.mark.parametrize("label", ["走る", "ходьба", "Ã©", "🙂"])
def test_valid_utf8_is_utf8(read, label):
    assert read(f"path,label\nx/a.mp4,{label}\n")[0].label == label


@pytest.mark.parametrize("end", ["1,234.5", "1.234,5", "1 234,5", "1\u202f234,5", "1'234.5"])
def test_thousands_that_can_be_read_in_one_way_are(read, end):
    assert read(f"path;start;end\nx/a.mp4;NA;{end}") == [Listed("x/a.mp4", end_seconds=1234.5)]


def test_what_is_not_text_is_refused(read):
    with pytest.raises(NcdError, match="is not text in a known encoding"):
        read("path\nx/a.mp4", encoding="utf-16-le")


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("path,label,start,stop", "1.5,4"),
        ("video,class,start_s,end_s", "1.5,4"),
        ("File name,Behavior,Start (s),Stop (s)", "1.5,4"),
        ("videoPath,action,startTime,endTime", "1.5s,4 s"),
        ("file,activity,onset,offset", "1.5,4"),
        ("clip,category,from,to", "1.5,4"),
        ("path,label,Begin time (mm:ss.ms),End time (mm:ss.ms)", "0:01.5,0:04"),
        ("path,label,start_ms,end in milliseconds", "1500,4000"),
        ("path,label,t_start,duration", "1.5,2.5"),
        ("path,label,start,end,duration,#frame,fps,gender,n_frames", "1.5,4,2.5,37,25,1,100"),
    ],
)
def test_the_usual_names_of_columns(read, header, times):
    assert read(f"{header}\nx/a.mp4,walk,{times}") == [Listed("x/a.mp4", "walk", start_seconds=1.5, end_seconds=4)]


@pytest.mark.parametrize(
    ("columns", "values"),
    [
        ("start_frame", "30"),
        ("start (min)", "1.5"),
        ("start (hh:mm)", "1:15"),
        ("timestamp", "12.5"),
        ("strat", "3"),
        ("offset", "3"),
        ("wann", "1:15"),
        ("segment", "10-20"),
        ("start_ms,start", "1000,2"),
    ],
)
def test_a_column_that_looks_like_a_time_is_never_ignored(read, columns, values):
    with pytest.raises(NcdError, match=f"line 1: the column '{re.escape(columns.split(',')[0])}' looks like a time"):
        read(f"path,{columns}\nx/a.mp4,{values}")


@pytest.mark.parametrize("label", ["unknown", "UNKNOWN", "-1", "-1.0", "'-1", "Unlabeled"])
def test_labels_that_mean_none_are_no_class(read, label):
    assert [clip.label for clip in read(f"path,label\nx/a.mp4,{label}\nx/é b.mp4,1")] == [None, "1"]


@pytest.mark.parametrize("typed", ["x/a.mp4", "root/x/a.mp4", "../far/root/x/a.mp4", "link/x/a.mp4", "{root}/x/a.mp4"])
def test_our_own_predictions_are_read_back(read, make_videos, monkeypatch, caplog, typed):
    root = make_videos("x/a.mp4")
    (root.parent / "link").symlink_to(root)
    monkeypatch.chdir(root.parent)
    video = typed.format(root=root)
    clips = read(
        csv_text(COLUMNS, [(video, 0.0, 1.125, "=walk", 0.9, "=walk"), (video, 1.125, 6.0, "unknown", 1, "x")])
    )
    assert clips == [
        Listed("x/a.mp4", "=walk", end_seconds=1.125),
        Listed("x/a.mp4", None, start_seconds=1.125, end_seconds=6),
    ]
    assert "column" not in caplog.text


def test_a_missing_file_is_not_taken_from_the_current_folder(read, make_videos, monkeypatch):
    monkeypatch.chdir(make_videos("../gone.mp4").parent)
    with pytest.raises(NcdError, match="there is no file"):
        read("path\ngone.mp4")


def test_a_workbook_is_read_as_excel_shows_it(make_videos):
    root = make_videos("day1/a.mp4")
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes"])
    sheet = workbook.create_sheet("Clips")
    for row in [
        ["Video"],
        ["Video", "Label", "Subject", "Start", "End"],
        ["day1/a.mp4", 7, date(2024, 1, 5), 0.1 + 0.2, 1.234],
        [None, 7.0, 12, time(0, 1, 15, 500_000), timedelta(hours=1, seconds=2)],
        [None, -1, None, time(1, 15), time(0, 5)],
    ]:
        sheet.append(row)
    sheet.merge_cells("A3:A5")
    sheet["B4"].number_format, sheet["D5"].number_format = "000", "h:mm"
    workbook.save(root / "clips.xlsx")
    assert list_clips(root) == [
        Listed("day1/a.mp4", "7", "2024-01-05", start_seconds=0.3, end_seconds=1.234),
        Listed("day1/a.mp4", "007", "12", start_seconds=75.5, end_seconds=3602),
        Listed("day1/a.mp4", None, start_seconds=75, end_seconds=300),
    ]
    sheet["D3"] = date(2024, 1, 5)
    workbook.save(root / "clips.xlsx")
    with pytest.raises(NcdError, match=r"line 3: Start must be seconds.* not '2024-01-05'"):
        list_clips(root)


@pytest.mark.parametrize("name", ["clips.csv.txt", "Clips.CSV", "clips.csv.csv", "clips.tsv", "clips.txt"])
@pytest.mark.parametrize("folder", ["", "export/"])
def test_the_table_is_found_under_its_other_names(make_videos, name, folder):
    root = make_videos(f"{folder}monday/a.mp4")
    (root / folder / name).write_text("path\tlabel\nmonday/a.mp4\twalk", encoding="utf-16")
    assert list_clips(root) == [Listed(f"{folder}monday/a.mp4", "walk")]


@pytest.mark.parametrize(
    ("names", "message"), [(["clips.ods"], "save it as .xlsx"), (["clips.tsv", "clips.csv.txt"], "could both be")]
)
def test_a_table_that_cannot_be_chosen_is_not_passed_over(make_videos, names, message):
    with pytest.raises(NcdError, match=message):
        list_clips(make_videos("monday/a.mp4", *names))


def test_likely_typos_are_pointed_out(read, caplog):
    assert {clip.group for clip in read("path,lable,group\nx/a.mp4,a,Ann\nx/é b.mp4,a,ann")} == {"ann"}
    assert "did you mean 'label'?" in caplog.text
    assert "'Ann', 'ann'" in caplog.text
