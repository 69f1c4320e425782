from pathlib import Path

import pytest

from ncd.errors import NcdError
from ncd.flow.export.sources import find_sources, name_clashes


@pytest.fixture(autouse=True)
def videos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("set/run/a.b.mp4", "set/walk/a.b.AVI", "set/walk/._a.mp4", "set/top 1.mkv", "set/notes.md"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def names(*arguments: str, class_folders: bool = False) -> list[str]:
    return [str(source.name) for source in find_sources([Path(x) for x in arguments], class_folders)]


def test_a_folder_keeps_its_sub_folders_and_a_video_given_twice_counts_once():
    assert names("set", "set/run/../top 1.mkv") == ["run/a.b", "top 1", "walk/a.b"]


def test_a_list_as_windows_saves_it():
    Path("set/list.txt").write_bytes(b"\xef\xbb\xbfrun\\a.b.mp4 7\r\n\r\nset/top 1.mkv\r\ngone.mp4\r\n")
    found = find_sources([Path("set/list.txt")], class_folders=False)
    assert [str(source.video) for source in found] == ["set/run/a.b.mp4", "set/top 1.mkv", "set/gone.mp4"]


def test_equal_stems_clash_unless_their_folders_are_kept():
    paths = [Path("set/run/a.b.mp4"), Path("set/walk/a.b.AVI"), Path("set/top 1.mkv")]
    assert [source.video for source in name_clashes(find_sources(paths, False))] == paths[:2]
    assert not name_clashes(find_sources(paths, True))
    assert names(*map(str, paths), class_folders=True) == ["run/a.b", "walk/a.b", "set/top 1"]


def test_a_video_named_like_a_folder_of_videos_clashes():
    Path("set/run.mp4").touch()
    assert [str(source.video) for source in name_clashes(find_sources([Path("set")], False))] == ["set/run.mp4"]


def test_a_name_of_dots_stays_inside_the_output_folder():
    assert names("...mp4") == ["...mp4"]


def test_a_folder_without_videos_is_refused():
    Path("empty").mkdir()
    with pytest.raises(NcdError, match="no videos in empty"):
        names("empty")
