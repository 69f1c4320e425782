"""`ncd flow` as a user runs it."""

import errno
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest

from ncd.cli.main import main
from ncd.flow.export import FileFormat, writers
from ncd.flow.export.run import export_videos
from ncd.flow.export.settings import ExportSettings, parse_tvl1
from ncd.flow.export.sources import find_sources
from ncd.video.frames import stream_frames
from ncd.video.process import Segment
from tests.video.footage import drift, film, motion

REPOSITORY = Path(__file__).parents[2]
KILLED_AT_THE_THIRD_FIELD = """
import os
from ncd.cli.main import main
from ncd.flow.export import writers
quantise, lives = writers.quantise, iter(range(2))
writers.quantise = lambda *given: quantise(*given) if next(lives, -1) >= 0 else os._exit(9)
main()
"""


@pytest.fixture(scope="module")
def originals(tmp_path_factory) -> Path:
    """Five frames each. `a` moves by (2, -1) pixels a frame, and `b` by (-1, 0)."""
    folder = tmp_path_factory.mktemp("originals")
    film(folder / "a.mp4", drift(50, -25, seconds=0.2))
    film(folder / "b.mp4", drift(-25, 0, seconds=0.2))
    return folder


@pytest.fixture
def ncd_flow(originals, tmp_path, monkeypatch, capsys):
    """Run the command beside `a.mp4` and `b.mp4`, check how it ends, and return all that it said."""
    shutil.copytree(originals, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NCD_DEVICE", "cpu")

    def run(arguments: str, fails: bool = False) -> str:
        monkeypatch.setattr(sys, "argv", ["ncd", "flow", *arguments.split()])
        with pytest.raises(SystemExit) as ending:
            main()
        said = "".join(capsys.readouterr()) + (ending.value.code if isinstance(ending.value.code, str) else "")
        assert bool(ending.value.code) == fails, said
        return said

    return run


def visible(folder: str) -> list[str]:
    return sorted(path.name for path in Path(folder).iterdir() if not path.name.startswith("."))


def contents(folder: str) -> dict[str, bytes]:
    return {name: Path(folder, name).read_bytes() for name in visible(folder)}


def jpeg_motion(folder: str, ending: str = "00000", bound: float = 20) -> np.ndarray:
    images = [cv2.imread(f"{folder}/flow_{axis}_{ending}.jpg", cv2.IMREAD_UNCHANGED) for axis in "xy"]
    return motion(np.dstack(images) * (2 * bound / 255) - bound)


def test_the_default_is_the_layout_of_denseflow(ncd_flow):
    assert "2 written, 0 up to date, 0 failed" in ncd_flow("a.mp4 b.mp4")
    assert visible("flow/a") == [f"flow_{axis}_{number:05d}.jpg" for axis in "xy" for number in range(4)]
    assert jpeg_motion("flow/a", "00003") == pytest.approx([2, -1], abs=0.15)
    assert jpeg_motion("flow/b") == pytest.approx([-1, 0], abs=0.15)


@pytest.mark.parametrize(
    ("step", "endings"),
    [(2, ["p2_00000", "p2_00001", "p2_00002"]), (-2, ["m2_00002", "m2_00003", "m2_00004"])],
)
def test_steps(ncd_flow, step, endings):
    ncd_flow(f"b.mp4 --step {step} --bound 4")
    assert visible("flow/b") == [f"flow_{axis}_{ending}.jpg" for axis in "xy" for ending in endings]
    assert jpeg_motion("flow/b", endings[0], bound=4) == pytest.approx([-step, 0], abs=0.1)


@pytest.mark.parametrize(("option", "files"), [("--rgb", 13), ("--step 0", 5)])
def test_frames(ncd_flow, option, files):
    film(Path("red.mp4"), "color=red:s=32x32:d=0.2")
    ncd_flow(f"red.mp4 {option}")
    assert len(visible("flow/red")) == files
    assert cv2.imread("flow/red/img_00004.jpg")[9, 9].tolist() == pytest.approx([0, 0, 255], abs=6)


def test_flo_and_npy_hold_the_same_floats(ncd_flow):
    ncd_flow("a.mp4 --format npy -o npy")
    ncd_flow("a.mp4 --format flo -o flo")
    flow = np.load("npy/a/flow.npy")
    np.testing.assert_allclose(motion(flow), [(2, -1)] * 4, atol=0.1)
    np.testing.assert_array_equal([cv2.readOpticalFlow(f"flo/a/{name}") for name in visible("flo/a")], flow)


def test_the_preview_shows_leftward_as_cyan_and_is_never_taken_for_input(ncd_flow):
    ncd_flow("b.mp4 --format preview --bound 0.5 --new-width 63")
    frames = np.stack(list(stream_frames(Segment(Path("flow/b/flow.mp4")), [], grey=False)))
    assert frames.shape == (4, 48, 64, 3)
    assert np.median(frames, axis=(0, 1, 2)) == pytest.approx([0, 255, 255], abs=25)
    assert "2 written" in ncd_flow(". -o other")


@pytest.mark.parametrize(
    ("options", "height", "width"),
    [
        ("--new-width 32", 24, 32),
        ("--new-height 36", 36, 48),
        ("--new-width 96 --new-height 48", 48, 96),
        ("--new-short 24", 24, 32),
        ("--new-short 99", 48, 64),
    ],
)
def test_new_sizes(ncd_flow, options, height, width):
    ncd_flow(f"a.mp4 --format npy {options}")
    flow = np.load("flow/a/flow.npy")
    assert flow.shape == (4, height, width, 2)
    assert motion(flow[0]) == pytest.approx([2 * width / 64, -height / 48], abs=0.15)


def test_a_rerun_redoes_only_what_is_stale(ncd_flow):
    ncd_flow("a.mp4 b.mp4 --rgb")
    os.utime("b.mp4", (0, 0))
    assert "0 written, 2 up to date" in ncd_flow("a.mp4 b.mp4 --rgb")
    Path("flow/a/flow_x_00002.jpg").unlink()
    assert "1 written, 1 up to date" in ncd_flow("a.mp4 b.mp4 --rgb")
    shutil.copy("b.mp4", "a.mp4")
    assert "1 written, 1 up to date" in ncd_flow("a.mp4 b.mp4 --rgb")
    before = contents("flow/a")
    assert before == contents("flow/b")
    assert "1 written" in ncd_flow("a.mp4 --tvl1 warps=1 --tvl1 lambda=0.01")
    assert len(visible("flow/a")) == 8
    assert contents("flow/a")["flow_x_00000.jpg"] != before["flow_x_00000.jpg"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("other/a.mp4", "holds the output of"),
        ("a.mp4 --format npy", "--format jpg"),
        ("a.mp4 -s 2", "--step 1"),
    ],
)
def test_other_work_is_replaced_only_on_request(ncd_flow, arguments, reason):
    Path("other").mkdir()
    shutil.copy("b.mp4", "other/a.mp4")
    ncd_flow("a.mp4")
    before = contents("flow/a")
    assert reason in ncd_flow(arguments, fails=True)
    assert contents("flow/a") == before
    ncd_flow(f"{arguments} --overwrite")
    assert not before.items() & contents("flow/a").items()


@pytest.mark.parametrize("name", ["a/notes.txt", "a/flow_x_00000.jpg", "b/flow_x_00000.jpg", "b"])
def test_files_of_the_user_are_never_replaced(ncd_flow, name):
    ncd_flow("a.mp4")
    mine = Path("flow", name)
    mine.parent.mkdir(exist_ok=True)
    mine.write_text("mine")
    assert f"{mine} was not written by ncd flow" in ncd_flow(f"{name[0]}.mp4 -b 9 --overwrite", fails=True)
    assert mine.read_text() == "mine"


def test_bad_videos_are_named_and_the_rest_are_written(ncd_flow):
    Path("empty.mp4").touch()
    film(Path("still.mp4"), drift(seconds=0.04))
    shutil.copy("b.mp4", "b.mov")
    said = ncd_flow("empty.mp4 gone.mp4 still.mp4 b.mp4 b.mov a.mp4", fails=True)
    assert "failed empty.mp4: the file is empty" in said
    assert "failed gone.mp4: it cannot be opened" in said
    assert "failed still.mp4: it has too few frames" in said
    assert "failed b.mov: it would share the output folder b with b.mp4" in said
    assert "1 written, 0 up to date, 5 failed" in said
    assert [path.name for path in Path("flow").iterdir()] == ["a"]


def test_many_short_videos_each_get_their_own_flow(ncd_flow, monkeypatch):
    monkeypatch.setenv("NCD_WORKERS", "2")
    for number in range(6):
        Path(f"set/{number}").mkdir(parents=True)
        shutil.copy("ab"[number % 2] + ".mp4", f"set/{number}/clip.mp4")
    ncd_flow("set")
    rightward = [jpeg_motion(f"flow/{number}/clip")[0] for number in range(6)]
    assert rightward == pytest.approx([2, -1] * 3, abs=0.15)


def test_a_killed_run_leaves_nothing_that_looks_finished(ncd_flow):
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_AT_THE_THIRD_FIELD, "flow", "a.mp4"],
        env=os.environ | {"PYTHONPATH": str(REPOSITORY)},
    )
    assert killed.returncode == 9
    # Threads write side by side, so how many files the unfinished folder holds varies.
    assert visible("flow") == [] and any(Path("flow").glob(".*.partial"))
    ncd_flow("a.mp4")
    ncd_flow("a.mp4 -o unbroken")
    assert contents("flow/a") == contents("unbroken/a")
    assert [path.name for path in Path("flow").iterdir()] == ["a"]


def test_runs_at_once_share_an_output_folder(ncd_flow):
    settings = ExportSettings(FileFormat.JPG, 20, 1, 0, 0, 0, False, parse_tvl1([]))
    sources = find_sources([Path("a.mp4"), Path("b.mp4")], class_folders=False)
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(export_videos, sources, Path("flow"), settings, "cpu", False) for _ in range(3)]
    assert [run.result().failed for run in runs] == [[], [], []]
    assert "2 up to date" in ncd_flow("a.mp4 b.mp4")


def test_a_full_disk_ends_the_run_and_keeps_the_old_output(ncd_flow, monkeypatch):
    def fill_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    ncd_flow("a.mp4")
    before = contents("flow/a")
    monkeypatch.setattr(writers, "quantise", fill_disk)
    assert "error: the disk that holds flow is full" in ncd_flow("a.mp4 b.mp4 -b 5", fails=True)
    assert contents("flow/a") == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--bound 0", "--bound must be"),
        ("--new-short 9 --new-width 9", "cannot be combined"),
        ("--new-height 99999", "--new-height must be"),
        ("--step 0 --format npy", "no flow"),
        ("--tvl1 wraps=3", "no setting 'wraps'"),
        ("--tvl1 lambda=much", "lambda must be a finite number"),
        ("--tvl1 warps=1.5", "a whole number"),
        ("--device tpu", "the device must be"),
        ("-o b.mp4", "File exists"),
    ],
)
def test_bad_options_give_one_line(ncd_flow, options, cause):
    said = ncd_flow(f"a.mp4 {options}", fails=True)
    assert said.startswith("error: ") and cause in said and "\n" not in said


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "ncd.cli.main", "--help"]
    finished = subprocess.run(command, capture_output=True, text=True, check=True, cwd=REPOSITORY)
    imported = {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}
    assert "flow" in finished.stdout and "typer" in imported
    assert not imported & {"numpy", "cv2", "torch", "numba", "pydantic", "rich"}
