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


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "store" / "hashes.json"


def digest(content):
    return hashlib.sha256(content.encode()).hexdigest()[:20]


def overwrite(path, content, mtime):
    path.write_text(content)
    os.utime(path, (mtime, mtime))


def test_a_moved_dataset_scans_the_same(make_videos, cache, tmp_path):
    root = make_videos("walk/a.mp4", "walk/b.mp4", "run/a.mp4")
    media, annotations = scan(root, list_clips(root), cache)
    moved = shutil.copytree(root, tmp_path / "moved", copy_function=shutil.copy)
    assert scan(moved, list_clips(moved), cache) == (media, annotations)
    assert [clip.key for clip in media] == [clip.key for clip in annotations]
    assert [clip.key for clip in media] == sorted(digest(clip.path) for clip in media)
    write_annotations(tmp_path / "annotations.json", annotations)
    assert read_annotations(tmp_path / "annotations.json") == annotations


def test_segments_have_their_own_keys_and_one_recording(make_videos, cache):
    spans = [(None, None), (None, 1.5), (1.5, None), (1.5, 3.0), (1.501, 3.0)]
    listed = [Listed("a.mp4", start_seconds=start, end_seconds=end) for start, end in spans]
    media, annotations = scan(make_videos("a.mp4"), listed, cache)
    assert {(clip.start_seconds, clip.end_seconds) for clip in media} == set(spans)
    assert all(re.fullmatch("[0-9a-f_-]+", clip.key) for clip in media)
    assert {clip.recording for clip in annotations} == {digest("a.mp4")}


def test_labels_and_row_order_do_not_change_the_media(make_videos, cache):
    root = make_videos("a.mp4", "b.mp4", content="same")
    before, _ = scan(root, [Listed("a.mp4", "walk"), Listed("b.mp4", "walk")], cache)
    after, _ = scan(root, [Listed("b.mp4", "run"), Listed("a.mp4", "walk")], cache)
    assert before == after


def test_a_labelled_copy_labels_the_clip(make_videos, cache, caplog):
    root = make_videos("walk/a.mp4", "unlabeled/a.mp4", content="same")
    _, [clip] = scan(root, list_clips(root), cache)
    assert (clip.label, clip.disputed) == ("walk", False)
    assert "'unlabeled/a.mp4' and 'walk/a.mp4'" in caplog.text


def test_copies_with_different_labels_are_left_out(make_videos, cache, caplog, split_params):
    make_videos("walk/b.mp4")
    root = make_videos("walk/a.mp4", "run/a.mp4", content="same")
    split, _, _ = draw_split(scan(root, list_clips(root), cache)[1], split_params())
    assert [clip.key for clip in split.train] + split.held_out == [digest("walk/b.mp4")]
    assert "labels agree (run, walk)" in caplog.text


def test_a_copy_of_a_test_clip_does_not_train(make_videos, cache, caplog):
    root = make_videos("train/walk/a.mp4", "test/walk/z.mp4", content="same")
    _, [clip] = scan(root, list_clips(root), cache)
    assert clip.subsets == ["test"]
    assert "both train and test" in caplog.text


@pytest.mark.parametrize("copy_label", ["walk", "run"])
def test_copies_tie_their_groups(make_videos, cache, split_params, copy_label):
    make_videos("1.mp4", "2.mp4", "3.mp4")
    root = make_videos("a.mp4", "b.mp4", content="same")
    listed = [Listed(f"{group}.mp4", "walk", group) for group in "123"]
    listed += [Listed("a.mp4", "walk", "1"), Listed("b.mp4", copy_label, "3")]
    split, _, _ = draw_split(scan(root, listed, cache)[1], split_params())
    assert [clip.key for clip in split.train] == [digest("2.mp4")]


def test_each_empty_or_unreadable_file_stays_a_clip(make_videos, cache):
    root = make_videos("walk/a.mp4", "run/a.mp4", content="")
    (root / "run/gone.mp4").symlink_to("nowhere")
    os.mkfifo(root / "run/pipe.mp4")
    media, _ = scan(root, list_clips(root), cache)
    assert sorted(clip.path for clip in media) == ["run/a.mp4", "run/gone.mp4", "run/pipe.mp4", "walk/a.mp4"]


@pytest.mark.parametrize(
    ("content", "mtime", "hashed"), [("new", 1000, "old"), ("new", 1001, "new"), ("longer", 1000, "longer")]
)
def test_a_file_is_read_again_only_if_its_size_or_time_changed(make_videos, cache, content, mtime, hashed):
    root = make_videos("a.mp4")
    overwrite(root / "a.mp4", "old", 1000)
    content_hashes(root, ["a.mp4"], cache)
    overwrite(root / "a.mp4", content, mtime)
    assert content_hashes(root, ["a.mp4"], cache) == {"a.mp4": digest(hashed)}


def test_a_file_written_a_moment_ago_is_not_trusted(make_videos, cache, monkeypatch):
    root = make_videos("a.mp4")
    monkeypatch.setattr("ncd.datasets.content_hashes.time.time_ns", lambda: 1001 * 10**9)
    for content in ("old", "new"):
        overwrite(root / "a.mp4", content, 1000)
        assert content_hashes(root, ["a.mp4"], cache) == {"a.mp4": digest(content)}


@pytest.mark.parametrize("damage", ['{"a": "1', "[1]", "null"])
def test_a_damaged_cache_is_replaced_by_runs_at_once(make_videos, cache, damage):
    names = [f"{number}.mp4" for number in range(8)]
    root = make_videos(*names)
    for name in names:
        os.utime(root / name, (1000, 1000))
    cache.parent.mkdir()
    cache.write_text(damage)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda name: content_hashes(root, [name], cache), names))
    assert results == [{name: digest(name)} for name in names]
    assert list(cache.parent.iterdir()) == [cache]
    assert ".mp4" in cache.read_text()
