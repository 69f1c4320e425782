"""A bad file gets a reason and spoils no other."""

import os
import shutil
from pathlib import Path

import pytest

from ncd.errors import NcdError
from ncd.video import process, timeline
from ncd.video.decode import decode_dataset, refuse_many_bad_clips
from ncd.video.frames import stream_frames
from ncd.video.process import Segment, VideoError
from tests.video.footage import H264, counted, counter, film
from tests.video.reading import decode_all, decode_params, frames_of, scanned

TRUNCATED = {
    "index_first.mp4": (f"{H264} -movflags faststart", "it is truncated"),
    "index_last.mp4": (H264, "moov atom not found"),
    "cut.avi": ("-c:v mpeg4 -q:v 2", "it is truncated"),
    "cut.mkv": (H264, "it is truncated"),
    "cut.webm": ("-c:v libvpx -deadline realtime", "it is truncated"),
}


@pytest.fixture(scope="module")
def good(tmp_path_factory) -> Path:
    return film(tmp_path_factory.mktemp("good") / "good.mp4", counter(0.2))


def assert_refused_alone(bad: Path, good: Path, reason: str) -> None:
    refused, after = decode_all([bad, good])
    assert isinstance(refused, VideoError) and reason in str(refused)
    assert "\n" not in str(refused) and str(bad) not in str(refused)
    assert counted(frames_of(after)) == [0, 1, 2, 3, 4]


def assert_refused_when_streamed(bad: Path, reason: str) -> None:
    with pytest.raises(VideoError, match=reason):
        list(stream_frames(Segment(bad), [], grey=True))


@pytest.mark.parametrize("name", TRUNCATED)
def test_truncated(tmp_path, good, name):
    options, reason = TRUNCATED[name]
    path = film(tmp_path / name, "testsrc2=s=64x48:d=2", options)
    os.truncate(path, path.stat().st_size * 2 // 3)
    assert_refused_alone(path, good, reason)
    assert_refused_when_streamed(path, reason)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (Path.touch, "the file is empty"),
        (lambda path: None, "No such file"),
        (lambda path: path.symlink_to(path), "it cannot be opened"),
        (lambda path: path.write_text("<html>Not found</html>"), "moov atom not found"),
        (lambda path: film(path, "sine=d=0.2", ""), "it has no video stream"),
        (os.mkfifo, "it is not a regular file"),
    ],
    ids=["empty", "missing", "link loop", "web page", "audio only", "pipe"],
)
def test_not_a_video(tmp_path, good, make, reason):
    path = tmp_path / "bad.mp4"
    make(path)
    assert_refused_alone(path, good, reason)
    assert_refused_when_streamed(path, reason)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may read anything")
def test_no_permission(tmp_path, good):
    path = Path(shutil.copy(good, tmp_path))
    path.chmod(0)
    assert_refused_alone(path, good, "Permission denied")


def test_hanging(tmp_path, good, monkeypatch):
    wrapper = tmp_path / "ffmpeg"
    wrapper.write_text(
        f'#!/bin/sh\ncase "$*" in *stuck.mp4*) exec sleep 60;; esac\nexec "{shutil.which("ffmpeg")}" "$@"\n'
    )
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    stuck = Path(shutil.copy(good, tmp_path / "stuck.mp4"))
    run_program = process.run_program

    # Only the stuck file gets little time, so a busy machine cannot fail the good one.
    def run_with_timeout(command, size_bytes=0):
        monkeypatch.setattr(process, "TIMEOUT_SECONDS", 0.1 if str(stuck) in command else 120)
        return run_program(command, size_bytes)

    monkeypatch.setattr(process, "run_program", run_with_timeout)
    assert_refused_alone(stuck, good, "ffmpeg gave no result")
    monkeypatch.setattr(process, "TIMEOUT_SECONDS", 0.1)
    assert_refused_when_streamed(stuck, "ffmpeg gave no result")


def test_too_wide(tmp_path, good):
    path = film(tmp_path / "wide.mkv", "color=s=8200x16:d=0.04", "-c:v ffv1")
    assert_refused_alone(path, good, "8200×16, over the limit of 8192")


@pytest.fixture
def day_and_a_half(tmp_path) -> Path:
    return film(tmp_path / "long.mkv", "color=s=16x16:r=1:d=16,setpts=N*8640.3/TB", "-c:v ffv1 -g 1")


def test_too_long(day_and_a_half, good):
    assert_refused_alone(day_and_a_half, good, "longer than the limit of 24 hours")


def test_a_large_file_is_found_too_long_without_listing_it(day_and_a_half, good, monkeypatch):
    monkeypatch.setattr(timeline, "SLOW_TO_LIST_BYTES", 0)
    listed = []
    run_jobs = timeline.run_jobs
    monkeypatch.setattr(timeline, "run_jobs", lambda jobs, *rest: listed.extend(jobs) or run_jobs(jobs, *rest))
    assert_refused_alone(day_and_a_half, good, "longer than the limit of 24 hours")
    assert Segment(day_and_a_half) not in [job.segment for job in listed]


def test_a_missing_ffmpeg_is_not_blamed_on_the_video(good, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(NcdError, match=r"^ffmpeg is not on the PATH[^\n]*$"):
        decode_all([good])


def test_a_dataset_lists_its_bad_clips_up_to_the_allowed_share(tmp_path, good, caplog):
    shutil.copy(good, tmp_path)
    clips = scanned(tmp_path, "good.mp4", "gone.mp4", "lost.mp4")
    frames, samplings, failures = decode_dataset(tmp_path, clips, decode_params(), tmp_path / "store")
    (key,) = samplings
    assert counted(frames_of(frames.path(key).read_bytes())) == [n for row in samplings[key].numbers for n in row]
    refuse_many_bad_clips(clips, failures, decode_params(max_bad_share=0.7))
    assert "skipped gone.mp4: it cannot be opened: No such file" in caplog.text
    with pytest.raises(NcdError, match="2 of 3 clips cannot be read"):
        refuse_many_bad_clips(clips, failures, decode_params(max_bad_share=0.6))
