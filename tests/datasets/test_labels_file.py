import openpyxl
import pytest

from ncd.core.tables import write_csv
from ncd.datasets.clips import Listed
from ncd.datasets.labels import Nameable, apply_labels
from ncd.datasets.labels_file import LabelsFile
from ncd.datasets.layouts import list_clips
from ncd.datasets.scan import scan
from ncd.datasets.split import draw_split
from ncd.datasets.windows import Windowing
from ncd.errors import NcdError
from ncd.video.decode import decode_dataset
from ncd.video.sampling import DecodeParams
from tests.video.footage import film, run_ffmpeg


class Dataset:
    def __init__(self, root, split, listed=None, window_seconds=None):
        self.root, self.split = root, split
        self.file, self.store = root.parent / "labels.csv", root.parent / "store"
        windowing = window_seconds and Windowing(6, window_seconds, self.store)
        self.media, self.clips = scan(root, listed or list_clips(root), self.store, windowing)
        self.keys = {clip.path: clip.key for clip in self.media}

    def answers(self, text=None):
        if text is not None:
            self.file.write_bytes(text.encode())
        clips = Nameable.of(self.clips, self.split)
        self.said = apply_labels(LabelsFile.read(self.file), self.root, clips, self.store).answers
        return self.said.labels

    def named_spans(self, text=None):
        answers = self.answers(text)
        return {(clip.start_seconds or 0): answers[clip.key] for clip in self.media if clip.key in answers}


@pytest.fixture
def dataset(make_videos, split_params):
    root = make_videos("push up/a.mp4", "unlabeled/b.mp4", "unlabeled/c.mp4", "-d.mp4")
    return Dataset(root, split_params(test_share=0.0))


def test_an_absent_or_blank_file_says_nothing(dataset):
    assert dataset.answers() == {}
    assert not dataset.file.exists()
    assert dataset.answers("\ufeff\r\n") == dataset.answers("path,label\nunlabeled/b.mp4,\n") == {}


@pytest.mark.parametrize(
    "text",
    [
        "path,label\nunlabeled/b.mp4,007\n",
        "label,path\n007,{root}/unlabeled/b.mp4",
        "\ufeffMy labels\r\n\r\n Path ;LABEL;Key\r\n;;\r\nunlabeled\\b.mp4; 007 ;\r\n",
        "path,label,key\n,007,{key}\n",
        "path,label,key\nunlabeled/c.mp4,007,{key}\nunlabeled/b.mp4,007,\n",
    ],
)
def test_ways_to_name_a_clip(dataset, text):
    key = dataset.keys["unlabeled/b.mp4"]
    assert dataset.answers(text.format(root=dataset.root, key=key)) == {key: "007"}


def test_guarded_text_is_read_back(dataset):
    write_csv(dataset.file, ["path", "label"], [["-d.mp4", "=jump"]])
    assert "'=jump" in dataset.file.read_text()
    assert dataset.answers() == {dataset.keys["-d.mp4"]: "=jump"}


def test_rows_of_departed_clips_get_a_warning(dataset, caplog):
    assert dataset.answers(f"path,label,key\nunlabeled/z.mp4,hop,{'a' * 20}\ngone.mp4,skip,\nx.mp4,,\n") == {}
    assert "line 2: 'unlabeled/z.mp4' is not among" in caplog.text
    assert "line 3: 'gone.mp4' is not among" in caplog.text


@pytest.mark.parametrize("label", ["Unknown", "-1"])
def test_a_label_that_means_none_names_nothing(dataset, caplog, label):
    assert dataset.answers(f"path,label\nunlabeled/b.mp4,{label}") == {}
    assert f"line 2: {label!r} is no class" in caplog.text


def test_a_workbook_stands_in_for_an_absent_file(dataset, caplog):
    workbook = openpyxl.Workbook()
    for row in (["Video", "Class"], ["unlabeled/b.mp4", 7]):
        workbook.active.append(row)
    workbook.save(dataset.file.with_suffix(".xlsx"))
    assert dataset.answers() == {dataset.keys["unlabeled/b.mp4"]: "7"}
    assert dataset.answers("path,label\n") == {}
    assert "labels.xlsx is not used" in caplog.text


def test_a_path_means_a_files_unlabelled_clips_and_keys_make_exceptions(make_videos, split_params, caplog):
    listed = [Listed("a.mp4", "walk", end_seconds=1), *(Listed("a.mp4", start_seconds=start) for start in (1, 2, 3))]
    dataset = Dataset(make_videos("a.mp4"), split_params(), listed)
    _, first, second, third = [clip.key for clip in dataset.media]
    answers = dataset.answers(f"path,label,key\na.mp4,hop,\na.mp4,(ignore),{second}\n")
    assert answers == {first: "hop", second: "(ignore)", third: "hop"}
    assert not caplog.text


@pytest.mark.parametrize(
    ("typed", "meant"),
    [(("Push  Up", "pushup"), "push up"), (("Hop", "hop"), "Hop"), (("(Ignore)", "( ignore )"), "(ignore)")],
)
def test_case_and_spaces_make_no_new_class(dataset, caplog, typed, meant):
    answers = dataset.answers("path,label\nunlabeled/b.mp4,{}\nunlabeled/c.mp4,{}\n".format(*typed))
    assert list(answers.values()) == [meant, meant]
    assert f"line 3: {typed[1]!r} is taken as {meant!r}" in caplog.text


def test_a_name_between_two_classes_is_refused(make_videos, split_params):
    listed = [Listed("a.mp4", "walk"), Listed("b.mp4", "Walk"), Listed("c.mp4")]
    dataset = Dataset(make_videos("a.mp4", "b.mp4", "c.mp4"), split_params(), listed)
    assert list(dataset.answers("path,label\nc.mp4,walk").values()) == ["walk"]
    with pytest.raises(NcdError, match="line 2: 'WALK' could be any of"):
        dataset.answers("path,label\nc.mp4,WALK")


def test_the_datasets_own_label_stands(dataset, caplog):
    assert dataset.answers("path,label\npush up/a.mp4,push up\npush up/a.mp4,hop\n") == {}
    assert "line 3: 'push up/a.mp4' has the label 'push up' in the dataset" in caplog.text
    assert "line 2" not in caplog.text


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("unlabeled/b.mp4,hop,\n./unlabeled/b.mp4,skip,", "line 3: .* 'skip' here and 'hop' on line 2"),
        ("x.mp4,hop,{key}\ny.mp4,(ignore),{key}", "line 3: .* here and 'hop' on line 2"),
        (",hop,", "line 2: 'hop' has neither a path nor a key"),
        ("unlabeled/b.mp4,hop,1.23457E+19", "line 2: '1.23457E.19' is not a clip's key"),
    ],
)
def test_bad_rows_are_named(dataset, rows, message):
    with pytest.raises(NcdError, match=message):
        dataset.answers("path,label,key\n" + rows.format(key=dataset.keys["unlabeled/b.mp4"]))


def test_a_row_says_what_it_applies_to_and_only_one_on_a_clip_corrects_the_dataset(dataset, caplog):
    rows = ["unlabeled/b.mp4,hop,Cluster", "unlabeled/b.mp4,skip,clip", "push up/a.mp4,hop,clip", "push up,press,class"]
    assert dataset.answers("\n".join(["path,label,applies_to", *rows, "unlabeled/c.mp4,Press,"])) == {
        dataset.keys["unlabeled/c.mp4"]: "press"
    }
    own, other = dataset.keys["push up/a.mp4"], dataset.keys["unlabeled/b.mp4"]
    assert (dataset.said.clips, dataset.said.clusters) == ({own: "hop", other: "skip"}, {other: "hop"})
    assert dataset.said.classes == {"push up": "press"} and "not used" not in caplog.text


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("unlabeled/b.mp4,hop,scene", "line 2: applies_to is 'scene'.* upgrade ncd"),
        ("push up,a,class\npush up,b,class", "line 3: 'push up' is renamed on line 2 too"),
        ("push up,Unknown,class", "line 2: 'Unknown' cannot name a class"),
    ],
)
def test_bad_rows_of_format_2_are_named(dataset, rows, message):
    with pytest.raises(NcdError, match=message):
        dataset.answers(f"path,label,applies_to\n{rows}")


def test_in_a_benchmark_only_what_the_loop_sees_unlabelled_can_be_named(make_videos, split_params, caplog):
    paths = [f"{label}/{number}.mp4" for label in ("walk", "run") for number in range(4)]
    dataset = Dataset(make_videos(*paths), split_params(novel=["run"]))
    split, _, _ = draw_split(dataset.clips, dataset.split)
    hidden = [clip.key for clip in split.train if clip.label is None]
    assert hidden and split.mixed_pool and split.held_out
    answers = dataset.answers("path,label\n" + "".join(f"{path},RUN\n" for path in paths))
    assert answers == dict.fromkeys(hidden + split.mixed_pool, "RUN")
    assert caplog.text.count("is held out of training") == len(split.held_out)


def room(seconds, x="10+4*t"):
    """A figure that moves before a still camera."""
    return f"smptebars=s=96x72:r=10:d={seconds}[a];color=white:s=10x20:r=10:d={seconds}[b];[a][b]overlay=x={x}:y=20"


@pytest.fixture
def recording(tmp_path, split_params):
    """A function that scans a folder with one unlabelled recording, `a.mp4`."""
    film(tmp_path / "root/a.mp4", room(12))
    return lambda window_seconds=3: Dataset(tmp_path / "root", split_params(), window_seconds=window_seconds)


def test_times_name_the_windows_that_they_mostly_cover(recording, caplog):
    dataset = recording()
    text = (
        "video,start_seconds,end_seconds,label\na.mp4,0,6.5,hop\na.mp4,6.5,7,skip\na.mp4,7,10,unknown\na.mp4,10,12,sit"
    )
    assert dataset.named_spans(text) == {0: "hop", 3: "hop", 9: "sit"}
    assert "line 3: 'a.mp4' has no clip that lies mostly in that span" in caplog.text


def test_names_outlive_a_change_of_the_windows(recording):
    dataset = recording()
    keys = dataset.answers("path,label,start,end\na.mp4,hop,6,\n")
    dataset.answers("path,label,key\n" + "".join(f"a.mp4,hop,{key}\n" for key in keys))
    assert recording(2).named_spans() == {6: "hop", 8: "hop", 10: "hop"}
    assert recording(6).named_spans() == {6: "hop"}


def name_and_decode(dataset):
    clip = max(dataset.media, key=lambda clip: clip.start_seconds or 0)
    decode_dataset(dataset.root, [clip], DecodeParams(), dataset.store)
    return dataset.named_spans(f"path,label,key\na.mp4,hop,{clip.key}\n")


def rewrite(video, *options):
    run_ffmpeg("-i", video, *options, video.with_name("new.mp4"))
    video.with_name("new.mp4").replace(video)


@pytest.mark.parametrize("window_seconds", [None, 3])
@pytest.mark.parametrize("options", ["-c copy -metadata title=Monday", "-c copy -metadata:s:v rotate=90", "-crf 26"])
def test_a_video_that_is_retagged_in_place_keeps_its_name(recording, caplog, window_seconds, options):
    before = recording(window_seconds)
    named = name_and_decode(before)
    rewrite(before.root / "a.mp4", *options.split())
    after = recording(window_seconds)
    assert after.keys != before.keys
    assert after.named_spans() == named != {}
    assert not caplog.text


@pytest.mark.parametrize("window_seconds", [None, 3])
def test_another_video_under_the_same_name_inherits_nothing(recording, caplog, window_seconds):
    before = recording(window_seconds)
    name_and_decode(before)
    film(before.root / "a.mp4", room(12, x="70-4*t"))
    after = recording(window_seconds)
    assert after.answers() == {}
    assert "'a.mp4' is another video than the one that was named" in caplog.text
    for entry in after.store.glob("decode-*/*"):
        entry.unlink()
    assert after.answers() == {}


def test_a_changed_video_that_cannot_be_compared_keeps_its_name_with_a_warning(recording, caplog):
    before = recording(None)
    before.answers(f"path,label,key\na.mp4,hop,{before.keys['a.mp4']}\n")
    rewrite(before.root / "a.mp4", "-c", "copy", "-metadata", "title=Monday")
    assert recording(None).named_spans() == {0: "hop"}
    assert "has changed since it was named" in caplog.text
