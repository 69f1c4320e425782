"""A bad file gets a reason and spoils no other."""

import os
import shutil
import sys
import time
from pathlib import Path

import pytest

from ncd.core.parallel import map_stream
from ncd.errors import NcdError, TransientError
from ncd.video import process
from ncd.video.decode import decode_dataset, refuse_many_bad_clips
from ncd.video.frames import stream_frames
from ncd.video.process import Segment, VideoError
from tests.video.footage import H264, counted, counter, film
from tests.video.reading import decode_all, decode_params, frames_of, scanned

TRUNCATED = {
    "index_first.mp4": (f"{H264} -movflags faststart", "it is incomplete"),
    "index_last.mp4": (H264, "it is incomplete"),
    "cut.avi": ("-c:v mpeg4 -q:v 2", "it is incomplete"),
    "cut.flv": ("-q:v 2", "it is incomplete"),
    "cut.mkv": (H264, "it is incomplete"),
    "cut.webm": ("-c:v libvpx -deadline realtime", "it is incomplete"),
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
        (lambda path: path.write_text("<html>Not found</html>"), "it is not a video"),
        (lambda path: film(path, "sine=d=0.2", ""), "it has no video stream"),
        (getattr(os, "mkfifo", Path.mkdir), "it is not a regular file"),
    ],
    ids=["empty", "missing", "link loop", "web page", "audio only", "pipe"],
)
def test_not_a_video(tmp_path, good, make, reason):
    path = tmp_path / "bad.mp4"
    make(path)
    assert_refused_alone(path, good, reason)
    assert_refused_when_streamed(path, reason)


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() == 0, reason="the mode stops nobody here")
def test_no_permission(tmp_path, good):
    path = Path(shutil.copy(good, tmp_path))
    path.chmod(0)
    assert_refused_alone(path, good, "Permission denied")


@pytest.fixture
def faulty_ffmpeg(tmp_path, monkeypatch):
    """Put before ffmpeg a script that runs the given shell commands for arguments that match a pattern."""
    if sys.platform == "win32":
        pytest.skip("needs a shell script")
    real = shutil.which("ffmpeg")
    wrapper = tmp_path / "bin" / "ffmpeg"
    wrapper.parent.mkdir()
    monkeypatch.setenv("PATH", str(wrapper.parent), prepend=os.pathsep)

    def install(pattern: str, commands: str) -> Path:
        wrapper.write_text(f'#!/bin/sh\ncase "$*" in {pattern}) {commands};; esac\nexec "{real}" "$@"\n')
        wrapper.chmod(0o755)
        return wrapper

    return install


@pytest.mark.parametrize("phase", ["framecrc", "image2pipe"])
@pytest.mark.parametrize(
    ("commands", "reason"),
    [
        ("kill -9 $$", "killed by a signal"),
        ("echo '[error] Input/output error' >&2; exit 1", "Input/output error"),
        ("echo 'libavcodec.so: cannot open shared object file' >&2; exit 127", "libavcodec.so"),
    ],
)
def test_a_failure_of_the_machine_is_tried_again(tmp_path, good, faulty_ffmpeg, phase, commands, reason):
    shutil.copy(good, tmp_path)
    clips = scanned(tmp_path, "good.mp4")
    wrapper = faulty_ffmpeg(f"*{phase}*", commands)
    (error,) = decode_dataset(tmp_path, clips, decode_params(), tmp_path / "store")[2].values()
    assert isinstance(error, TransientError) and reason in str(error)
    wrapper.unlink()
    assert not decode_dataset(tmp_path, clips, decode_params(), tmp_path / "store")[2]


def test_only_a_file_that_the_scan_could_read_is_tried_again_when_away(tmp_path, good):
    shutil.copy(good, tmp_path)
    (tmp_path / "text.mp4").write_text("not a video")
    clips = scanned(tmp_path, "good.mp4", "never.mp4", "text.mp4")
    (tmp_path / "good.mp4").unlink()
    failures = decode_dataset(tmp_path, clips, decode_params(), tmp_path / "store")[2]
    assert [isinstance(failures[clip.key], TransientError) for clip in clips] == [True, False, False]


def test_ending_a_map_early_stops_its_ffmpeg(tmp_path, good, faulty_ffmpeg):
    stuck = Path(shutil.copy(good, tmp_path / "stuck.mp4"))
    faulty_ffmpeg("*stuck.mp4*", f"touch '{tmp_path}/started'; exec sleep 100")

    def interrupted():
        yield [stuck]
        while not (tmp_path / "started").exists():
            time.sleep(0.01)
        raise KeyboardInterrupt

    started = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        list(map_stream(decode_all, interrupted()))
    assert time.monotonic() - started < 20


def test_hanging(tmp_path, good, faulty_ffmpeg, monkeypatch):
    faulty_ffmpeg("*stuck.mp4*", "exec sleep 60")
    stuck = Path(shutil.copy(good, tmp_path / "stuck.mp4"))
    run_program = process.run_program

    # Only the stuck file gets little time, so a busy machine cannot fail the good one.
    def run_with_timeout(command, *arguments):
        monkeypatch.setattr(process, "TIMEOUT_SECONDS", 0.1 if str(stuck) in command else 120)
        return run_program(command, *arguments)

    monkeypatch.setattr(process, "run_program", run_with_timeout)
    assert_refused_alone(stuck, good, "ffmpeg gave no result")
    faulty_ffmpeg("*image2pipe*", "exec sleep 60")
    monkeypatch.setattr(process, "TIMEOUT_SECONDS", 0.1)
    assert_refused_when_streamed(good, "ffmpeg gave no result")


def test_too_wide(tmp_path, good):
    path = film(tmp_path / "wide.mkv", "color=s=8200x16:d=0.04", "-c:v ffv1")
    assert_refused_alone(path, good, "8200×16, over the limit of 8192")


@pytest.fixture
def day_and_a_half(tmp_path) -> Path:
    return film(tmp_path / "long.mkv", "color=s=16x16:r=1:d=16,setpts=N*8640.3/TB", "-c:v ffv1 -g 1")


def test_too_long(day_and_a_half, good):
    assert_refused_alone(day_and_a_half, good, "longer than the limit of 24 hours")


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
