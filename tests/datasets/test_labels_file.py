import pytest

from ncd.core.tables import write_csv
from ncd.datasets.clips import Listed
from ncd.datasets.labels import LabelsFile, labels_by_key
from ncd.datasets.layouts import list_clips
from ncd.datasets.scan import scan
from ncd.datasets.split import draw_split
from ncd.errors import NcdError


class Dataset:
    def __init__(self, root, split, listed=None):
        self.root, self.split = root, split
        self.file, self.store = root.parent / "labels.csv", root.parent / "store"
        self.media, self.clips = scan(root, listed or list_clips(root), self.store)
        self.keys = {clip.path: clip.key for clip in self.media}

    def answers(self, text=None):
        if text is not None:
            self.file.write_bytes(text.encode())
        return labels_by_key(LabelsFile.read(self.file), self.root, self.clips, self.split, self.store)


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


def test_rows_of_departed_clips_are_kept_and_label_no_other(dataset, caplog):
    assert dataset.answers(f"path,label,key\nunlabeled/b.mp4,hop,{'0' * 20}\ngone.mp4,skip,\nx.mp4,,\n") == {}
    assert [row["label"] for row in LabelsFile.read(dataset.file).plain_rows()] == ["hop", "skip", ""]
    assert "line 2: 'unlabeled/b.mp4' is not among" in caplog.text
    assert "line 3: 'gone.mp4' is not among" in caplog.text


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
        ("unlabeled/b.mp4,Unknown,", r"line 2: 'Unknown' is what the model says .* \(ignore\)"),
        (",hop,", "line 2: 'hop' has neither a path nor a key"),
        ("unlabeled/b.mp4,hop,1.23457E+19", "line 2: '1.23457E.19' is not a clip's key"),
    ],
)
def test_bad_rows_are_named(dataset, rows, message):
    with pytest.raises(NcdError, match=message):
        dataset.answers("path,label,key\n" + rows.format(key=dataset.keys["unlabeled/b.mp4"]))


def test_in_a_benchmark_only_what_the_loop_sees_unlabelled_can_be_named(make_videos, split_params, caplog):
    paths = [f"{label}/{number}.mp4" for label in ("walk", "run") for number in range(4)]
    dataset = Dataset(make_videos(*paths), split_params(novel=["run"]))
    split, _, _ = draw_split(dataset.clips, dataset.split)
    hidden = [clip.key for clip in split.train if clip.label is None]
    assert hidden and split.mixed_pool and split.held_out
    answers = dataset.answers("path,label\n" + "".join(f"{path},RUN\n" for path in paths))
    assert answers == dict.fromkeys(hidden + split.mixed_pool, "RUN")
    assert caplog.text.count("is held out of training") == len(split.held_out)
