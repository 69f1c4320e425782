import shutil
import subprocess
import sys

import pytest

from ncd.core.hashes import content_hashes
from ncd.datasets.clips import Listed
from ncd.datasets.scan import scan
from ncd.datasets.split import draw_split
from ncd.datasets.windows import Windowing, durations
from ncd.video.decode import segments_by_key
from ncd.video.timeline import frame_times
from tests.video.footage import film


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    for name, seconds, kept in [("long", 10, 1), ("side", 9.5, 1), ("short", 5, 1), ("paused", 12, "lt(t,2)+gt(t,9)")]:
        source = f"testsrc=d={seconds}:s=32x24:r=10,select='{kept}'"
        film(folder / f"{name}.mkv", source, "-fps_mode passthrough")
    shutil.copy(folder / "long.mkv", folder / "copy.mkv")
    (folder / "broken.mkv").write_text("not a video")
    return folder


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


def scanned(root, store, *listed):
    return scan(root, list(listed), store, Windowing(5.0, 3.0, store))


@pytest.mark.parametrize(
    ("listed", "spans"),
    [
        ([Listed("long.mkv")], {(None, 3), (3, 6), (6, None)}),
        ([Listed("long.mkv", start_seconds=1, end_seconds=8)], {(1, 4), (4, 8)}),
        ([Listed("long.mkv", start_seconds=4, end_seconds=99)], {(4, 7), (7, 99)}),
        ([Listed("long.mkv", start_seconds=6)], {(6, None)}),
        ([Listed("long.mkv", "walk")], {(None, None)}),
        ([Listed("copy.mkv"), Listed("long.mkv", "walk")], {(None, None)}),
        ([Listed("short.mkv")], {(None, None)}),
        ([Listed("broken.mkv")], {(None, None)}),
    ],
)
def test_only_long_unlabelled_clips_are_cut(root, store, listed, spans):
    media, _ = scanned(root, store, *listed)
    assert {(clip.start_seconds, clip.end_seconds) for clip in media} == spans


@pytest.mark.parametrize(("name", "windows", "frames"), [("long.mkv", 3, 100), ("paused.mkv", 2, 49)])
def test_every_window_has_frames_and_every_frame_one_window(root, store, name, windows, frames):
    media, _ = scanned(root, store, Listed(name))
    assert len(media) == windows
    assert sum(len(timing.seconds) for timing in frame_times(list(segments_by_key(root, media).values()))) == frames


def test_windows_share_a_group_and_only_synchronous_ones_a_performance(root, store, split_params):
    views = [Listed(f"{view}.mkv", view=view, performance="first") for view in ("long", "side")]
    media, annotations = scanned(root, store, *views, Listed("paused.mkv"))
    split, _, _ = draw_split(annotations, split_params())
    pairs = list(zip(media, split.train, strict=True))
    assert len({(clip.path, role.group) for clip, role in pairs}) == 3
    assert len({role.group for role in split.train}) == 2
    moments = {(clip.start_seconds, role.performance) for clip, role in pairs if clip.view}
    assert len(moments) == len({performance for _, performance in moments}) == 3


def test_a_warm_scan_needs_neither_ffmpeg_nor_numpy(root, tmp_path):
    media, _ = scanned(root, tmp_path, Listed("long.mkv"))
    program = """
import sys
from pathlib import Path
from ncd.datasets.clips import Listed
from ncd.datasets.scan import scan
from ncd.datasets.windows import Windowing
root, store = map(Path, sys.argv[1:])
media, _ = scan(root, [Listed("copy.mkv")], store, Windowing(5.0, 3.0, store))
print(*(clip.key for clip in media), "numpy" in sys.modules)
"""
    environment = {"PATH": "", "NCD_WORKERS": "1"}
    printed = subprocess.check_output([sys.executable, "-c", program, root, tmp_path], env=environment, text=True)
    assert printed.split() == [*(clip.key for clip in media), "False"]


def test_a_file_that_was_away_is_measured_once_it_is_back(root, tmp_path):
    name = content_hashes(root, ["long.mkv"], tmp_path)["long.mkv"]
    files = {name: tmp_path / "long.mkv"}
    assert durations(files, tmp_path)[name].error.startswith("it cannot be opened")
    shutil.copy(root / "short.mkv", files[name])
    assert "changed" in durations(files, tmp_path)[name].error
    shutil.copy(root / "long.mkv", files[name])
    assert durations(files, tmp_path)[name].seconds == 10
