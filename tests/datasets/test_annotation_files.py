import csv
import json
import shutil
import subprocess
import sys

import openpyxl
import pytest

from ncd.datasets.layouts import read_dataset
from ncd.errors import NcdError
from tests.annotating import WALK_AND_FALL, observation, write_boris, write_elan

SPANS = [("a.mp4", "walk", None, 10), ("a.mp4", "fall", 3.5, 4.5)]
AGGREGATED_7 = """\
Observation id,Observation date,Media file,Total length,Subject,Behavior,Modifiers,Behavior type,Start (s),Stop (s)
one,2024-01-05 10:00:00,C:/v/a.mp4,60.000,No focal subject,walk,,STATE,0.000,10.000
one,2024-01-05 10:00:00,C:/v/a.mp4,60.000,No focal subject,fall,hard,POINT,4.000,4.000
"""
TABULAR_7 = """\
Observation id,one
Media file(s)
Player #1,C:/v/a.mp4
Time offset (s),100.0

Time,Media file path,Total length,FPS,Subject,Behavior,Comment,Status
100.000,C:/v/a.mp4,60.000,25.0,,walk,,START
104.000,C:/v/a.mp4,60.000,25.0,,fall,,POINT
110.000,C:/v/a.mp4,60.000,25.0,,walk,,STOP
"""
AGGREGATED_8 = """\
Observation id,Observation type,Source,Time offset (s),Media duration (s),Subject,Behavior,Behavior type,Start (s),\
Stop (s),Media file name
one,Media file,player #1:C:/v/z.mp4;C:/v/a.mp4,-5,20.000;60.000,ann,walk,STATE,15.000,25.000,C:/v/a.mp4
one,Media file,player #1:C:/v/z.mp4;C:/v/a.mp4,-5,20.000;60.000,ann,fall,POINT,19.000,19.000,C:/v/a.mp4
live,Live observation,NA,0,NA,ann,sit,STATE,1.000,2.000,NA
"""
TABULAR_8 = """\
Observation id,Observation type,Source,Time offset (s),Media duration (s),Subject,Behavior,Modifier #1,\
Behavior type,Time
one,Media file(s),player #1:C:/v/a.mp4|player #2:C:/v/b.mp4,0,60.000|50.000,ann,walk,fast,START,0.000
one,Media file(s),player #1:C:/v/a.mp4|player #2:C:/v/b.mp4,0,60.000|50.000,ann,fall,,POINT,4.000
one,Media file(s),player #1:C:/v/a.mp4|player #2:C:/v/b.mp4,0,60.000|50.000,ann,walk,fast,STOP,10.000
"""


def spans(root):
    return [(clip.path, clip.label, clip.start_seconds, clip.end_seconds) for clip in read_dataset(root).clips]


def reasons(root):
    return {entry.path: entry.reason for entry in read_dataset(root).skipped}


def test_a_project_lists_what_a_table_of_its_spans_would(make_videos):
    root = make_videos("monday/a.mp4")
    live = {"type": "LIVE", "file": [], "events": [[1, "", "walk", "", ""]]}
    write_boris(root / "study.boris", one=observation(["D:\\study\\A.MP4"]), outdoors=live)
    listing = read_dataset(root)
    assert "a BORIS project. Spans: 2" in listing.layout[0]
    assert "'outdoors'" in listing.layout[0]
    assert not listing.skipped + listing.warnings
    (root / "clips.csv").write_text("path,label,start,end\nmonday/a.mp4,walk,0,10\nmonday/a.mp4,fall,3.5,4.5\n")
    (root / "study.boris").write_text("not even opened")
    assert read_dataset(root).clips == listing.clips
    assert reasons(root) == {"study.boris": "'clips.csv' is read in its place"}


@pytest.mark.parametrize("text", [AGGREGATED_7, TABULAR_7, AGGREGATED_8, TABULAR_8], ids=["a7", "t7", "a8", "t8"])
@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx"])
def test_exports(make_videos, text, ending):
    root, rows = make_videos("a.mp4"), list(csv.reader(text.splitlines()))
    if ending == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(root / "events.xlsx")
    elif ending == "tsv":
        (root / "events.tsv").write_text(text.replace(",", "\t").replace(".000", ",000"), encoding="utf-16")
    else:
        (root / "events.csv").write_text(text)
    assert spans(root) == SPANS


def test_a_project_speaks_for_its_exports_and_exports_do_not_double(make_videos):
    root = make_videos("a.mp4")
    for name, text in {"1.csv": AGGREGATED_7, "2.csv": TABULAR_7, "3.csv": TABULAR_8}.items():
        (root / name).write_text(text)
    assert spans(root) == SPANS
    write_boris(root / "p.boris", one=observation(["a.mp4"], [(1, "sit"), (2, "sit")]))
    assert spans(root) == [("a.mp4", "sit", 1, 2)]
    assert set(reasons(root).values()) <= {f"it repeats observations of {name!r}" for name in ("p.boris", "2.csv")}


def test_offsets_and_files_in_a_row_are_put_on_each_files_clock(make_videos):
    root = make_videos("a.mp4", "b.mp4", "side.mp4")
    fields = observation(["a.mp4", "b.mp4"], [(150, "walk"), (170, "walk"), (219.9, "fall"), (500, "fall")])
    fields["time offset"], fields["file"]["2"], fields["media_info"]["offset"] = 100, ["side.mp4"], {"2": 20}
    fields["media_info"]["length"]["side.mp4"] = 60
    write_boris(root / "p.boris", one=fields)
    assert spans(root) == [
        ("a.mp4", "walk", 50, 60),
        ("b.mp4", "walk", None, 10),
        ("b.mp4", "fall", 59.4, 60),
        ("side.mp4", "walk", 30, 50),
    ]
    listing = read_dataset(root)
    assert listing.clips[0].performance == listing.clips[3].performance != listing.clips[2].performance
    assert "outside its videos are left out: 1 of 3, first 'fall' at 500 s" in listing.warnings[0]


def test_spans_that_a_files_edge_makes_alike_keep_the_later_start(make_videos):
    root = make_videos("a.mp4", "b.mp4")
    write_boris(
        root / "p.boris", one=observation(["a.mp4", "b.mp4"], [(0, "walk"), (55, "sit"), (65, "sit"), (65, "walk")])
    )
    assert spans(root) == [("a.mp4", "walk", None, 60), ("a.mp4", "sit", 55, 60), ("b.mp4", "sit", None, 5)]


def test_elan_origin_urls_empty_text_and_referring_tiers(make_videos):
    root = make_videos("day1/my cam.mp4", "day2/my cam.mp4")
    tiers = {"action": [(0, 2000, " walk\n"), (3000, 4000, "")]}
    write_elan(root / "x.eaf", "file:///C:/data/day2/my%20cam.mp4", tiers, origin=1500, notes=[(3500, "sit")])
    assert spans(root) == [
        ("day1/my cam.mp4", None, None, None),
        ("day2/my cam.mp4", "walk", 1.5, 3.5),
        ("day2/my cam.mp4", "sit", 4.5, 5.5),
    ]


def test_folders_of_recordings_are_no_classes_but_still_hold_out(make_videos):
    root = make_videos("ward/early/a.mp4", "ward/early/b.mp4", "test/home/late/c.mp4", "sit/d.mp4", "sit/e.mp4")
    write_boris(root / "p.boris", **{name: observation([f"{name}.mp4"], [(4, "fall")]) for name in "acd"})
    assert {clip.path[-5]: (clip.label, clip.subsets) for clip in read_dataset(root).clips} == {
        "a": ("fall", ()),
        "b": (None, ()),
        "c": ("fall", ("test",)),
        "d": ("fall", ()),
        "e": ("sit", ()),
    }


def test_missing_and_ambiguous_videos(make_videos):
    root = make_videos("day1/a.mp4")
    write_boris(
        root / "p.boris", one=observation(["/v/day1/a.mp4"]), two=observation(["/v/day2/a.mp4"], [(30, "fall")])
    )
    assert [span[1:] for span in spans(root)] == [span[1:] for span in SPANS]
    assert "missing, or left to a clips.csv: '/v/day2/a.mp4'" in read_dataset(root).warnings[0]
    write_boris(root / "p.boris", one=observation(["/v/x/a.mp4"]), two=observation(["/v/y/a.mp4"]))
    with pytest.raises(NcdError, match="could both be 'day1/a"):
        read_dataset(root)
    make_videos("day3/a.mp4")
    with pytest.raises(NcdError, match=r"could be any of 'day1/a\.mp4', 'day3/a\.mp4'"):
        read_dataset(root)
    (root / "p.boris").unlink()
    write_boris(root / "day3/p.boris", one=observation(["/v/x/a.mp4"]))
    assert {clip.path for clip in read_dataset(root).clips if clip.label} == {"day3/a.mp4"}


def test_subjects_merge_until_they_disagree_and_then_one_is_chosen(make_videos):
    root = make_videos("a.mp4")
    ann = [(0, "walk", "ann"), (10, "walk", "ann")]
    write_boris(root / "p.boris", one=observation(["a.mp4"], [*ann, (10.2, "fall", "bob")]))
    assert spans(root) == [("a.mp4", "walk", None, 10), ("a.mp4", "fall", 9.7, 10.7)]
    write_boris(root / "p.boris", one=observation(["a.mp4"], [*ann, (7, "fall", "bob")]))
    with pytest.raises(NcdError, match=r"at 7 s of 'a.mp4'.*'ann' has 'walk'.*'bob' has 'fall'.*chosen\.txt"):
        read_dataset(root)
    (root / "chosen.txt").write_text("Bob\n")
    assert spans(root) == [("a.mp4", "fall", 6.5, 7.5)]
    assert not reasons(root)
    (root / "chosen.txt").write_text("rob\n")
    with pytest.raises(NcdError, match="'rob'; there are 'ann', 'bob'"):
        read_dataset(root)


def test_a_chosen_observation_displaces_only_those_of_its_video(make_videos):
    root = make_videos("a.mp4", "b.mp4")
    second = observation(["a.mp4"], [(1, "sit"), (2, "sit")])
    write_boris(root / "p.boris", first=observation(["a.mp4"]), second=second, b=observation(["b.mp4"], [(4, "fall")]))
    with pytest.raises(NcdError, match="write the observation to read, such as 'first' or 'second'"):
        read_dataset(root)
    (root / "chosen.txt").write_text("second")
    assert spans(root) == [("a.mp4", "sit", 1, 2), ("b.mp4", "fall", 3.5, 4.5)]


def test_predictions_are_not_annotations(make_videos):
    root = make_videos("a.mp4")
    write_boris(root / "p.boris", "Predicted by ncd 0.2", one=observation(["a.mp4"]))
    write_elan(root / "a.eaf", "a.mp4", {"action": [(0, 1000, "walk")]}, author="ncd")
    (root / "export.csv").write_text(AGGREGATED_7)
    assert spans(root) == [("a.mp4", None, None, None)]
    assert "change AUTHOR" in reasons(root)["a.eaf"]
    assert "project's description" in reasons(root)["p.boris"]


def project(events=WALK_AND_FALL, **changes):
    behaviors = {"0": {"code": "walk", "type": "State event"}, "1": {"code": "fall", "type": "Point event"}}
    return json.dumps({"behaviors_conf": behaviors, "observations": {"one": observation(["a.mp4"], events) | changes}})


ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
REFUSED = {
    "'walk' starts with no stop at 3 s": ("p.boris", project([(1, "walk"), (2, "walk"), (3, "walk")])),
    "'hop' is not in the ethogram": ("p.boris", project([(1, "hop")])),
    "both 'fall' and 'walk' on the very same span": ("p.boris", project([(1, "walk"), (1, "walk"), (1, "fall")])),
    "nan is not a time": ("p.boris", project([(float("nan"), "fall")])),
    "lengths of its videos": ("p.boris", project(file={"1": ["z.mp4", "a.mp4"]})),
    "creation dates": ("p.boris", project(media_creation_date_as_offset=True)),
    "no BORIS project; open": ("p.boris", "[]"),
    "not JSON": ("p.boris", "[" * 100_000),
    "no ELAN file": ("x.eaf", f'<!DOCTYPE a [<!ENTITY e0 "x">{ENTITIES}]><a>&e9;</a>'),
    "one after another": ("e.csv", AGGREGATED_7.replace("a.mp4", "z.mp4", 1)),
    "starts with no stop at 0 s": ("e.csv", AGGREGATED_7.replace(",10.000", ",UNPAIRED")),
    "stops with no start at 110 s": ("e.csv", TABULAR_7.replace("START", "POINT")),
    "line 2: a time must be seconds": ("e.csv", AGGREGATED_7.replace(",10.000", ",soon")),
    "before it starts": ("e.csv", AGGREGATED_7.replace("STATE,0.000", "STATE,11.000")),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_name_the_file_and_the_cause(make_videos, message):
    root, (name, text) = make_videos("a.mp4"), REFUSED[message]
    (root / name).write_text(text)
    with pytest.raises(NcdError, match=f"{name}.*{message}"):
        read_dataset(root)


def test_other_tables_stay_unused_and_load_no_reader(make_videos):
    root = make_videos("walk/a.mp4", "notes.csv", "broken.xlsx")
    code = (
        "import sys, pathlib, ncd.datasets.layouts as l; l.read_dataset(pathlib.Path(sys.argv[1])); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code, root], capture_output=True, text=True, check=True).stdout
    assert {"pympi", "openpyxl", "charset_normalizer", "ncd.datasets.boris"}.isdisjoint(loaded.split())
    (root / "notes.csv").write_text("Observation id,weather\n1,rain\n")
    assert "the table is not used" in reasons(root)["notes.csv"]


def test_the_samples_of_boris_agree_with_their_project(make_videos, public_data):
    root, samples = make_videos("video_test_25fps_360s.mp4"), public_data / "annotations/boris"
    (root / "chosen.txt").write_text("observation #1")
    read = []
    for name in ("test_export_events_tabular.csv", "test_export_events_tabular.xlsx", "test.boris"):
        shutil.copyfile(samples / name, root / name)
        read.append(spans(root))
        (root / name).unlink()
    assert read[0] == read[1] == read[2]
    assert read[0][0][1:] == ("s", 3.3, 7.75)
