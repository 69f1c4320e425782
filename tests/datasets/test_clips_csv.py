import pytest

from ncd.datasets.clips import Listed
from ncd.datasets.layouts import list_clips
from ncd.errors import NcdError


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
        ("path,subset\nx/a.mp4,val", "line 2: subset must be train, test or empty"),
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


def test_other_encodings_are_refused(read):
    with pytest.raises(NcdError, match="line 3: the text is not UTF-8"):
        read("path\nx/a.mp4\nx/é b.mp4", encoding="cp1252")


def test_likely_typos_are_pointed_out(read, caplog):
    read("path,lable,group\nx/a.mp4,a,Ann\nx/é b.mp4,a,ann")
    assert "did you mean 'label'?" in caplog.text
    assert "'Ann', 'ann'" in caplog.text
