"""Which files are uncut recordings, and what the tables say of their time."""

import pytest

from ncd.core.hashes import content_hashes
from ncd.datasets.clips import Listed
from ncd.datasets.labelled_time import FOREVER
from ncd.datasets.labels import label_recordings
from ncd.datasets.labels_file import LabelsFile
from ncd.datasets.recordings import Footage, annotate_recordings, separate
from ncd.datasets.settings import DataParams, SplitParams
from ncd.errors import NcdError
from tests.video.footage import counter, film

OWN = SplitParams(novel=0)


def span(path, label, start, end, **columns):
    return Listed(path, label, start_seconds=start, end_seconds=end, **columns)


ANNOTATED = [span("long1", "walk", 0, 4), span("long1", "sit", 4, 9), Listed("long2"), Listed("short0")]
TRIMMED = [Listed("short1", "walk"), Listed("short2", "wave")]
EVERY = {"long1", "long2", "short0"}


@pytest.mark.parametrize(
    ("listed", "mode", "novel", "recordings"),
    [
        (ANNOTATED, "auto", 0, EVERY),
        (ANNOTATED, "clips", 0, set()),
        (ANNOTATED, "auto", 1, set()),
        (ANNOTATED, "steps", 1, EVERY),
        ([*ANNOTATED, Listed("long3", "sleep")], "auto", 0, {*EVERY, "long3"}),
        ([*ANNOTATED, *TRIMMED], "auto", 1, {"long1", "long2"}),
        ([*ANNOTATED, *(Listed(f"short{n}", f"class{n}") for n in range(1, 4))], "auto", 0, set()),
        ([*TRIMMED, Listed("long1")], "auto", 0, set()),
        ([Listed("long1"), Listed("long2"), Listed("short0")], "auto", 3, EVERY),
        ([Listed("long1"), Listed("short1"), Listed("short2")], "auto", 0, set()),
        ([span(f"long{n}", "walk", 20, 30) for n in range(50)], "auto", 0, set()),
        ([span("short1", "walk", 0, 2), span("short1", "sit", 2, 4)], "auto", 0, set()),
    ],
)
def test_which_files_are_recordings(listed, mode, novel, recordings):
    def measure(paths):
        return {path: 60 if path.startswith("long") else 5 for path in paths}

    footage = separate(listed, DataParams(recordings=mode), SplitParams(novel=novel), measure)
    assert {row.path for row in footage.recordings} == recordings
    assert footage.clips == [row for row in listed if row.path not in recordings]
    assert ("'wave'" in footage.remark) == bool(recordings and TRIMMED[1] in listed)


def annotated(rows, split=OWN):
    return annotate_recordings(Footage([], rows), {row.path: row.path for row in rows}, split)


def test_groups_tie_recordings_and_test_ones_are_held_out():
    rows = [Listed("a", group="ann"), Listed("b", group="ann"), Listed("c"), Listed("d", subsets=("test",))]
    assert [(each.group, each.is_held_out) for each in annotated(rows)] == [(0, 0), (0, 0), (1, 0), (2, 1)]
    assert [each.path for each in annotated(rows, SplitParams(evaluate_on="validation"))] == ["a", "b", "c"]
    assert [each.path for each in annotated(rows, SplitParams(test_groups=["ann"])) if each.is_held_out] == ["a", "b"]
    with pytest.raises(NcdError, match="every recording is held out"):
        annotated(rows[3:])


def test_a_short_span_survives_in_a_long_one_and_two_labels_on_one_span_are_refused():
    (recording,) = annotated([Listed("a", "walk"), span("a", "fall", 3, 4), Listed("a")])
    assert recording.spans == [(0, 3, "walk"), (3, 4, "fall"), (4, FOREVER, "walk")]
    with pytest.raises(NcdError, match="'a' is both 'fall' and 'sit' from 3 s"):
        annotated([span("a", "fall", 3, 4), span("a", "sit", 3, 4)])


def test_the_labels_file_corrects_and_adds_to_the_annotations(tmp_path, caplog):
    film(tmp_path / "a.mp4", counter(20, rate=2))
    hashes = content_hashes(tmp_path, ["a.mp4"], tmp_path / "store")
    recordings = annotate_recordings(Footage([], [span("a.mp4", "walk", 2, 10)]), hashes, OWN)
    key = hashes["a.mp4"]
    rows = ["a.mp4,fall,1,3,", f"moved.mp4,Walk,,,{key}_12000-12500", "a.mp4,sit,50,51,", "clip.mp4,wave,,,"]
    (tmp_path / "labels.csv").write_text("\n".join(["path,label,start,end,key", *rows]))
    file = LabelsFile.read(tmp_path / "labels.csv")
    (recording,), saved, rest = label_recordings(file, tmp_path, recordings, tmp_path / "store")
    assert recording.spans == [(1, 3, "fall"), (3, 10, "walk"), (12, 12.5, "walk")]
    assert list(saved.values()) == [(key, (1, 3, "fall")), (key, (12, 12.5, "walk"))]
    assert [row.path for row in rest.rows] == ["clip.mp4"]
    assert "line 4: 'a.mp4' ends before 50 s" in caplog.text
