import hashlib
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from ncd.core.hashes import content_hashes
from ncd.datasets.clips import Listed, read_annotations, write_annotations
from ncd.datasets.layouts import list_clips
from ncd.datasets.scan import scan
from ncd.datasets.split import draw_split
from ncd.errors import NcdError


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


def digest(content):
    return hashlib.sha256(content.encode()).hexdigest()[:20]


def overwrite(path, content, mtime):
    path.write_text(content)
    os.utime(path, (mtime, mtime))


def test_a_moved_dataset_scans_the_same(make_videos, store, tmp_path):
    root = make_videos("walk/a.mp4", "walk/b.mp4", "run/a.mp4")
    media, annotations = scan(root, list_clips(root), store)
    moved = shutil.copytree(root, tmp_path / "moved", copy_function=shutil.copy)
    assert scan(moved, list_clips(moved), store) == (media, annotations)
    assert [clip.key for clip in media] == [clip.key for clip in annotations]
    assert [clip.key for clip in media] == sorted(digest(clip.path) for clip in media)
    write_annotations(tmp_path / "annotations.json", annotations)
    assert read_annotations(tmp_path / "annotations.json") == annotations


def test_segments_have_their_own_keys_and_one_recording(make_videos, store):
    spans = [(None, None), (None, 1.5), (1.5, None), (1.5, 3.0), (1.501, 3.0)]
    listed = [Listed("a.mp4", start_seconds=start, end_seconds=end) for start, end in spans]
    media, annotations = scan(make_videos("a.mp4"), listed, store)
    assert {(clip.start_seconds, clip.end_seconds) for clip in media} == set(spans)
    assert all(re.fullmatch("[0-9a-f_-]+", clip.key) for clip in media)
    assert {clip.recording for clip in annotations} == {digest("a.mp4")}


def test_labels_and_row_order_do_not_change_the_media(make_videos, store):
    root = make_videos("a.mp4", "b.mp4", content="same")
    before, _ = scan(root, [Listed("a.mp4", "walk"), Listed("b.mp4", "walk")], store)
    after, _ = scan(root, [Listed("b.mp4", "run"), Listed("a.mp4")], store)
    assert before == after


def test_a_labelled_copy_labels_the_clip(make_videos, store, caplog):
    root = make_videos("walk/a.mp4", "unlabeled/a.mp4", content="same")
    _, [clip] = scan(root, list_clips(root), store)
    assert (clip.label, clip.disputed) == ("walk", False)
    assert "'unlabeled/a.mp4' and 'walk/a.mp4'" in caplog.text


def test_copies_with_different_labels_are_left_out(make_videos, store, caplog, split_params):
    make_videos("walk/b.mp4")
    root = make_videos("walk/a.mp4", "run/a.mp4", content="same")
    split, _, _ = draw_split(scan(root, list_clips(root), store)[1], split_params())
    assert [clip.key for clip in split.train] + split.held_out == [digest("walk/b.mp4")]
    assert "labels agree (run, walk)" in caplog.text


@pytest.mark.parametrize("others", [[], ["unlabeled/c.mp4"]])
def test_copies_under_two_labels_are_named_as_the_cause_when_no_label_is_left(make_videos, store, others):
    make_videos(*others)
    root = make_videos("walk/a.mp4", "walk/b.mp4", "run/a.mp4", content="same")
    with pytest.raises(NcdError, match=r"'run/a\.mp4', has an identical copy under another label"):
        scan(root, list_clips(root), store)


def test_copies_under_two_labels_are_named_when_they_leave_a_class_short(make_videos, store, split_params):
    make_videos("walk/b.mp4", "walk/c.mp4", "run/b.mp4")
    root = make_videos("walk/a.mp4", "run/a.mp4", content="same")
    with pytest.raises(NcdError, match=r"give one label to each clip with identical copies \('run/a\.mp4'\)"):
        draw_split(scan(root, list_clips(root), store)[1], split_params(novel=["run"]))


def test_a_copy_of_a_test_clip_does_not_train(make_videos, store, caplog):
    root = make_videos("train/walk/a.mp4", "test/walk/z.mp4", content="same")
    _, [clip] = scan(root, list_clips(root), store)
    assert clip.subsets == ["test"]
    assert "both train and test" in caplog.text


@pytest.mark.parametrize("copy_label", ["walk", "run"])
def test_copies_tie_their_groups(make_videos, store, split_params, copy_label):
    make_videos("1.mp4", "2.mp4", "3.mp4")
    root = make_videos("a.mp4", "b.mp4", content="same")
    listed = [Listed(f"{group}.mp4", "walk", group) for group in "123"]
    listed += [Listed("a.mp4", "walk", "1"), Listed("b.mp4", copy_label, "3")]
    split, _, _ = draw_split(scan(root, listed, store)[1], split_params())
    assert [clip.key for clip in split.train] == [digest("2.mp4")]


def test_each_empty_or_unreadable_file_stays_a_clip(make_videos, store):
    root = make_videos("walk/a.mp4", "run/a.mp4", content="")
    (root / "run/gone.mp4").symlink_to("nowhere")
    os.mkfifo(root / "run/pipe.mp4")
    media, _ = scan(root, list_clips(root), store)
    assert sorted(clip.path for clip in media) == ["run/a.mp4", "run/gone.mp4", "run/pipe.mp4", "walk/a.mp4"]


def test_an_untouched_file_is_not_read_again(make_videos, store):
    root = make_videos("a.mp4")
    overwrite(root / "a.mp4", "old", 1000)
    content_hashes(root, ["a.mp4"], store)
    remembered = store / "hashes.json"
    remembered.write_text(remembered.read_text().replace(digest("old"), digest("planted")))
    assert content_hashes(root, ["a.mp4"], store) == {"a.mp4": digest("planted")}


@pytest.mark.parametrize(("content", "mtime"), [("new", 1001), ("longer", 1000)])
def test_a_file_is_read_again_if_its_size_or_time_changed(make_videos, store, content, mtime):
    root = make_videos("a.mp4")
    overwrite(root / "a.mp4", "old", 1000)
    content_hashes(root, ["a.mp4"], store)
    overwrite(root / "a.mp4", content, mtime)
    assert content_hashes(root, ["a.mp4"], store) == {"a.mp4": digest(content)}


def test_a_file_written_a_moment_ago_is_not_trusted(make_videos, store, monkeypatch):
    root = make_videos("a.mp4")
    monkeypatch.setattr("ncd.core.hashes.time.time_ns", lambda: 1001 * 10**9)
    for content in ("old", "new"):
        overwrite(root / "a.mp4", content, 1000)
        assert content_hashes(root, ["a.mp4"], store) == {"a.mp4": digest(content)}


@pytest.mark.parametrize("damage", ['{"a": "1', "[1]", "null"])
def test_a_damaged_cache_is_replaced_by_runs_at_once(make_videos, store, damage):
    names = [f"{number}.mp4" for number in range(8)]
    root = make_videos(*names)
    for name in names:
        os.utime(root / name, (1000, 1000))
    store.mkdir()
    remembered = store / "hashes.json"
    remembered.write_text(damage)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda name: content_hashes(root, [name], store), names))
    assert results == [{name: digest(name)} for name in names]
    assert list(store.iterdir()) == [remembered]
    assert ".mp4" in remembered.read_text()
