"""The demo's uncut recordings show what their labels say, when they say it."""

from collections import Counter
from itertools import pairwise
from pathlib import Path

import ffmpeg
import numpy as np
import pytest

from ncd.datasets.demo import plan
from ncd.datasets.demo.geometry import length, rotate, rotation
from ncd.datasets.demo.performance import Performance
from ncd.datasets.demo.plan import DemoParams, recording_path, recording_rows
from ncd.datasets.demo.render import render_demo, write_recording
from ncd.datasets.demo.script import write_script
from ncd.datasets.demo.take import draw_subject
from ncd.datasets.layouts import read_dataset
from ncd.workflow.check import _planned_demo

SHORT = DemoParams(seed=2, subjects=1, width=64, height=48, recordings=2, recording_seconds=16)


@pytest.fixture(scope="module")
def demo(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("demo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plan, "ACTIONS", ("waving",))  # Three clips are enough beside the recordings.
        render_demo(SHORT, folder)
    return folder


@pytest.mark.parametrize("seconds", [16, 23, 60, 300])
def test_a_script_fills_its_time_and_a_fifth_is_idle(seconds: int) -> None:
    for seed in range(1200 // seconds):
        spans = write_script(seed, seed % 6 + 1, seconds).spans
        assert sum(span.frames for span in spans) == 10 * seconds
        assert [span.label for span in (*spans[:2], *spans[-2:])] == [None, "walking", "walking", None]
        assert all(one.label != other.label for one, other in pairwise(spans))
        assert all(10 <= span.frames <= 150 for span in spans if span.label)
        assert 0.12 < sum(span.frames for span in spans if not span.label) / (10 * seconds) < 0.28


def test_six_recordings_share_their_classes_and_four_have_one_fall() -> None:
    for seed in range(20):
        rows = [recording_rows(DemoParams(seed=seed), number) for number in range(1, 7)]
        labels = [[row["label"] for row in recording] for recording in rows]
        assert [recording.count("fall") for recording in labels] == [1, 1, 0, 1, 1, 0]
        assert Counter(label for recording in labels for label in set(recording)) == {
            **dict.fromkeys(("walking", "standing", "waving", "sitting"), 6),
            **dict.fromkeys(("fall", "lying-face-up", "get-up"), 4),
        }


def test_the_body_moves_without_a_cut_and_is_as_high_as_its_label_says() -> None:
    head_heights = {"walking": (1.4, 1.8), "standing": (1.5, 1.8), "sitting": (1.1, 1.35), "lying-face-up": (0, 0.3)}
    script = write_script(0, 1, 60)
    performance = Performance(script, draw_subject(0, 1)[0], [0])
    last = None
    for index, (span, frames) in enumerate(zip(script.spans, pairwise(script.starts()), strict=True)):
        if not span.label:
            last = None
            continue
        motion = performance.motion(index, np.arange(*frames, 0.1))
        points = [motion.pose.trunk.head, *(limb.end for limb in (*motion.pose.arms, *motion.pose.legs))]
        path = np.stack([rotate(rotation(motion.heading), point) + motion.position for point in points], axis=1)
        assert length(np.diff(path, axis=0, prepend=path[:1] if last is None else last)).max() < 0.12
        assert path[..., 2].min() > 0
        last, head = path[-1:], path[:, 0, 2]
        lowest, highest = head_heights.get(span.label, (0, 1.8))
        assert lowest < np.median(head) < highest
        if span.label in ("fall", "get-up"):
            assert (head[-1] - head[0]) * (-1 if span.label == "fall" else 1) > 1.3


def test_the_listing_is_the_one_that_the_check_predicts(demo: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(plan, "ACTIONS", ("waving",))
    listing = read_dataset(demo)
    assert listing.clips == _planned_demo(SHORT)
    assert {clip.group for clip in listing.clips if clip.end_seconds} == {"recording01", "recording02"}
    assert sum(clip.end_seconds is None for clip in listing.clips) == 3
    assert not listing.warnings
    assert not listing.skipped


@pytest.mark.parametrize("number", [1, 2])
def test_the_scene_is_empty_when_no_row_covers_it(demo: Path, number: int) -> None:
    path = str(demo / recording_path(number))
    assert float(ffmpeg.probe(path)["format"]["duration"]) == 16
    raw, _ = ffmpeg.input(path).output("pipe:", format="rawvideo", pix_fmt="rgb24").run(quiet=True)
    frames = np.frombuffer(raw, np.uint8).reshape(160, 48, 64, 3).astype(int)
    occupied = (np.abs(frames - frames[0]).max(axis=-1) > 35).sum(axis=(1, 2)) > 2
    rows = recording_rows(SHORT, number)
    start, end = round(10 * float(rows[0]["start"])), round(10 * float(rows[-1]["end"]))
    assert not occupied[: start + 1].any()
    assert not occupied[end - 1 :].any()
    assert occupied[start + 8 : end - 8].all()


def test_a_recording_repeats_byte_for_byte(demo: Path, tmp_path: Path) -> None:
    write_recording(SHORT, 2, tmp_path)
    assert (tmp_path / recording_path(2)).read_bytes() == (demo / recording_path(2)).read_bytes()
