"""The files that the demo writes, through real ffmpeg."""

import csv
import subprocess
import sys
from pathlib import Path

import ffmpeg
import numpy as np
import pytest
from pydantic import ValidationError

from ncd.datasets.demo.film import film
from ncd.datasets.demo.plan import ACTIONS, VIEWS, DemoParams, planned_clips
from ncd.datasets.demo.render import render_demo, write_video
from ncd.datasets.demo.take import build_take
from ncd.errors import NcdError

SMALL = DemoParams(seed=3, subjects=1, width=64, height=48, recordings=0)


def render(params: DemoParams, folder: Path, workers: int) -> Path:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NCD_WORKERS", str(workers))
        render_demo(params, folder)
    return folder


def contents(folder: Path) -> dict[str, bytes]:
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*")}


@pytest.fixture(scope="module")
def demo(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return render(SMALL, tmp_path_factory.mktemp("demo"), workers=1)


def test_the_folder_holds_exactly_the_planned_clips(demo: Path) -> None:
    with (demo / "clips.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert rows == planned_clips(SMALL)
    assert set(contents(demo)) == {"clips.csv", *(row["path"] for row in rows)}


def test_the_same_seed_gives_the_same_bytes_whatever_the_workers(demo: Path, tmp_path: Path) -> None:
    assert contents(render(SMALL, tmp_path, workers=2)) == contents(demo)


def test_another_seed_changes_every_video(demo: Path, tmp_path: Path) -> None:
    first, second = (
        contents(demo),
        contents(render(SMALL.model_copy(update={"seed": 4}), tmp_path, workers=1)),
    )
    assert [name for name in first if first[name] == second[name]] == ["clips.csv"]


def test_each_file_is_h264_of_its_own_view(demo: Path) -> None:
    for view, frames in film(build_take(SMALL.seed, 1, "walking"), SMALL.width, SMALL.height):
        path = str(demo / "walking" / f"subject01_{view}.mp4")
        (stream,) = ffmpeg.probe(path)["streams"]
        assert (stream["codec_name"], stream["avg_frame_rate"]) == ("h264", "15/1")
        raw, _ = ffmpeg.input(path).output("pipe:", format="rawvideo", pix_fmt="rgb24").run(quiet=True)
        decoded = np.frombuffer(raw, np.uint8).reshape(frames.shape)
        assert np.abs(decoded.astype(int) - frames).mean() < 6


def test_every_subject_does_every_action_before_every_camera() -> None:
    rows = planned_clips(SMALL.model_copy(update={"subjects": 8}))
    assert len({row["path"] for row in rows}) == len(rows) == 240
    performances: dict[tuple[str, str, str], list[str]] = {}
    for row in rows:
        performances.setdefault((row["performance"], row["group"], row["label"]), []).append(row["view"])
    assert len({name for name, _, _ in performances}) == 8 * len(ACTIONS)
    assert {tuple(views) for views in performances.values()} == {VIEWS}


def test_planning_loads_no_heavy_library() -> None:
    script = "import sys, ncd.datasets.demo.plan; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=Path(__file__).parents[2])
    assert not {"numba", "cv2", "ffmpeg", "numpy"} & set(loaded.split())


@pytest.mark.parametrize("change", [{"width": 65}, {"height": 16}, {"subjects": 0}, {"seed": -1}])
def test_impossible_params_are_refused(change: dict[str, int]) -> None:
    with pytest.raises(ValidationError, match=next(iter(change))):
        DemoParams(**SMALL.model_dump() | change)


def test_encoding_failures_name_their_cause(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    frames = np.zeros((2, 32, 32, 3), np.uint8)
    (tmp_path / "taken.mp4").mkdir()
    with pytest.raises(NcdError, match=r"could not write .*Is a directory"):
        write_video(frames, tmp_path / "taken.mp4")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(NcdError, match="ffmpeg is not on the PATH"):
        write_video(frames, tmp_path / "clip.mp4")
