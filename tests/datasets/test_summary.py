"""`ncd scan`, and the same summary from `ncd init` and the scan stage."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from ncd.cli.main import app
from ncd.datasets import lengths
from ncd.datasets.layouts import list_clips
from ncd.datasets.lengths import measure_lengths
from ncd.errors import NcdError
from tests.video.footage import counter, film


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return film(tmp_path_factory.mktemp("clip") / "clip.mp4", counter(seconds=2))


@pytest.fixture
def copies(clip, make_videos):
    def write(*paths):
        root = make_videos(*paths)
        for path in paths:
            shutil.copy(clip, root / path)
        return root

    return write


def scan(root, *options):
    return CliRunner().invoke(app, ["scan", str(root), *options], catch_exceptions=False).stdout


def summary_of(root):
    return json.loads(scan(root, "--format", "json"))


def reasons(root):
    return {entry["path"]: entry["reason"] for entry in summary_of(root)["skipped"]}


def test_counts_hours_and_the_likely_time(copies, monkeypatch):
    root = copies(*(f"walk/subject{n % 2}/cam{n % 3}/{n}.mp4" for n in range(5)), "run/a.mp4")
    film(root / "unlabeled/long.mp4", counter(seconds=24, rate=5))
    before = sorted(root.parent.rglob("*"))
    monkeypatch.chdir(root)
    monkeypatch.setenv("NCD_WORKERS", "2")
    summary = summary_of(root)
    assert (summary["classes"], summary["unlabelled"], summary["skipped"]) == ({"run": 1, "walk": 5}, 1, [])
    assert (summary["groups"], len(summary["views"])) == ({"subject0": 3, "subject1": 2}, 3)
    assert summary["hours"] == pytest.approx(36 / 3600, rel=0.01)
    assert summary["estimate"] == {"clips": 6 + 8, "cores": 2, "seconds": [84, 86]}
    assert summary["warnings"] == ["Too few examples to learn a class well (fewer than 5 clips): 'run'"]
    assert ["walk", "5", "2", "3"] in [line.split() for line in scan(root).splitlines()]
    assert sorted(root.parent.rglob("*")) == before


def test_each_skipped_file_is_named_with_its_reason(copies, make_videos, caplog):
    make_videos("walk/text.mp4", "walk/a.xyz", "notes.txt", "annotations.csv", "more.zip", "clips.txt")
    make_videos("sit/empty.mp4", content="")
    root = copies("walk/a.mp4", "walk/.hidden.mp4")
    (root / "run").symlink_to(root.parent / "share/run")
    (root / "walk/gone.mp4").symlink_to("nowhere")
    (root / "mount point").mkdir()
    expected = {
        "annotations.csv": "table is not used",
        "clips.txt": "no header",
        "more.zip": "archive",
        "mount point": "not mounted",
        "notes.txt": "not a video",
        "run": "share/run', which is missing or not mounted",
        "sit/empty.mp4": "empty",
        "walk/.hidden.mp4": "hidden",
        "walk/a.xyz": "'.xyz' is not a known video extension",
        "walk/gone.mp4": "links to 'nowhere'",
        "walk/text.mp4": "",
    }
    found, text = reasons(root), scan(root)
    assert list(found) == list(expected)
    assert all(part in found[path] and found[path] in text and path in text for path, part in expected.items()), found
    assert summary_of(root)["classes"] == {"walk": 1}
    assert "only one class, 'walk'" in text
    assert "No video of these classes can be read: 'sit'" in text
    list_clips(root)
    assert "skipped 'run'" in caplog.text
    assert "notes.txt" not in caplog.text


def test_a_folder_that_cannot_be_read_is_named(copies, monkeypatch):
    root, scandir = copies("walk/a.mp4", "run/a.mp4"), os.scandir

    # Permissions would not stop a test that runs as root.
    def refuse_run(folder):
        if folder == root / "run":
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", refuse_run)
    assert reasons(root) == {"run": "the folder cannot be read: Permission denied"}


def test_a_class_that_looks_like_a_missing_value_is_pointed_out(copies):
    assert "may stand for a missing label: 'NA'" in scan(copies("NA/a.mp4", "nap/a.mp4"))


def test_frame_numbers_in_place_of_seconds_are_pointed_out(copies):
    root = copies("a.mp4", "b.mp4")
    (root / "clips.csv").write_text("path,start,end\na.mp4,0,2.4\nb.mp4,0,50")
    (warning,) = summary_of(root)["warnings"]
    assert warning.startswith("Spans past their file's end: 1, in 'b.mp4';")


def test_what_a_table_leaves_out_is_named(copies, make_videos):
    make_videos("clips.xlsx")
    root = copies("a.mp4", "b.mp4", "c.odd", "d.mp4")
    (root / "../link.mp4").symlink_to(root / "d.mp4")
    (root / "clips.csv").write_text(f"path\na.mp4\nc.odd\n{root.parent}/link.mp4")
    assert reasons(root) == {
        "b.mp4": "'clips.csv' does not list it",
        "clips.xlsx": "the table is not used, for 'clips.csv' is",
    }


def test_a_folder_with_no_videos_says_what_it_has(make_videos):
    with pytest.raises(NcdError, match=r"holds no videos .* 'walk/a\.xyz' is skipped: '\.xyz' is not a known"):
        scan(make_videos("walk/a.xyz"))


def test_names_cannot_move_the_cursor(copies):
    assert "\\x1b[2J" in (text := scan(copies("a\x1b[2J/a.mp4")))
    assert "\x1b" not in text


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8_is_read(copies):
    assert summary_of(copies("walk/caf\udce9.mp4"))["classes"] == {"walk": 1}


def test_a_large_dataset_is_judged_from_a_stated_sample(copies, monkeypatch):
    root = copies(*(f"walk/{number}.mp4" for number in range(40)))
    film(root / "walk/long.mp4", counter(seconds=60, rate=5))
    monkeypatch.setattr(lengths, "MAX_FILES", 12)
    assert summary_of(root)["hours"] == pytest.approx(140 / 3600, rel=0.01)
    assert "about 2 min in 41 files, judged from 12 of them" in scan(root)


@pytest.mark.parametrize("name", ["a.mp4", "a.mjpeg"])
def test_a_large_file_is_judged_by_its_header_or_its_beginning(tmp_path, monkeypatch, name):
    video = film(tmp_path / name, "smptebars=s=64x48:d=20", "-c:v mjpeg -q:v 5")
    (tmp_path / "bad.mp4").write_bytes(b"x" * video.stat().st_size)
    monkeypatch.setattr(lengths, "_SMALL_BYTES", video.stat().st_size // 4)
    measured = measure_lengths(tmp_path, [name, "bad.mp4"])
    assert measured.seconds == {name: pytest.approx(20, rel=0.1)}
    assert list(measured.errors) == ["bad.mp4"]


def test_a_store_spares_the_second_look_until_the_file_changes(copies, tmp_path, monkeypatch):
    root = copies("a.mp4")
    first = measure_lengths(root, ["a.mp4"], tmp_path / "store")
    with monkeypatch.context() as without_ffmpeg:
        without_ffmpeg.setenv("PATH", "")
        assert measure_lengths(root, ["a.mp4"], tmp_path / "store") == first
    film(root / "a.mp4", counter(seconds=4))
    assert measure_lengths(root, ["a.mp4"], tmp_path / "store").seconds == {"a.mp4": pytest.approx(4)}


def test_init_and_the_scan_stage_print_the_same_summary(copies, tmp_path):
    root = copies("walk/a.mp4", "run/a.xyz")
    summary, project = scan(root), tmp_path / "project"
    assert summary in CliRunner().invoke(app, ["init", str(project), "--videos", str(root)]).stdout
    command = [sys.executable, "-m", "ncd.workflow.project", "scan"]
    stage = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert (stage.returncode, stage.stdout) == (0, summary), stage.stderr
    film(root / "走る/a.mp4", counter(seconds=1))
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert b"\\u8d70" in subprocess.check_output(command, cwd=project, env=environment)
