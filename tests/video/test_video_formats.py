"""Ordinary but awkward videos give the right pixels."""

import os
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from ncd.video.decode import stored_sampling
from ncd.video.frames import scale_filter, stream_frames
from ncd.video.process import Segment
from tests.video.footage import H264, counted, counter, film, run_ffmpeg
from tests.video.reading import decode_all, frames_of

RED_LEFT_OF_BLUE = "color=blue:s=64x48:r=25:d=0.2,drawbox=w=32:h=48:c=red:t=fill"
RAMP = "nullsrc=s=64x48:d=0.4,format=gray,geq=lum=10+25*N"
RED, BLUE = (255, 0, 0), (0, 0, 255)
ENCODINGS = {
    "ten_bit.mkv": "-c:v libx264 -crf 1 -pix_fmt yuv420p10le",
    "grey.mkv": "-c:v ffv1 -pix_fmt gray",
    "full_range.avi": "-c:v mjpeg -q:v 1 -pix_fmt yuvj420p",
    "raw.avi": "-c:v rawvideo -pix_fmt bgr24",
    "av1.mp4": "-c:v libaom-av1 -cpu-used 8 -crf 4 -pix_fmt yuv420p",
    "vp9.webm": "-c:v libvpx-vp9 -lossless 1 -pix_fmt yuv420p",
    "latin_tag.avi": "-c:v mpeg4 -q:v 1 -metadata title=" + "caf\udce9",
    "late_clock.ts": f"{H264} -output_ts_offset 500",
}


def streamed(path: Path, grey: bool = False) -> np.ndarray:
    return np.stack(list(stream_frames(Segment(path), [scale_filter(48)], grey)))


def both_ways(path: Path) -> list[np.ndarray]:
    return [frames_of(decode_all([path])[0]), streamed(path)]


@pytest.mark.parametrize("name", ENCODINGS)
def test_each_frame_comes_once_at_its_grey_level(tmp_path, name):
    for frames in both_ways(film(tmp_path / name, RAMP, ENCODINGS[name])):
        assert frames.shape == (10, 48, 64, 3)
        np.testing.assert_allclose(frames.mean(axis=(1, 2, 3)), 10 + 25 * np.arange(10), atol=3)


def test_rotation_is_applied(tmp_path):
    flat, turned = film(tmp_path / "flat.mp4", RED_LEFT_OF_BLUE), tmp_path / "turned.mp4"
    # ffmpeg's option for this differs between versions, so the track's matrix is set here: 90° clockwise.
    content = bytearray(flat.read_bytes())
    matrix = content.index(b"tkhd") + 44
    content[matrix : matrix + 20] = np.array([0, 1 << 16, 0, -(1 << 16), 0], ">i4").tobytes()
    turned.write_bytes(content)
    for frames in both_ways(turned):
        assert frames.shape == (5, 64, 48, 3)
        np.testing.assert_allclose(frames[0, [8, 56], 24], [RED, BLUE], atol=8)


def test_non_square_pixels_are_stretched(tmp_path):
    for frames in both_ways(film(tmp_path / "wide.mp4", f"{RED_LEFT_OF_BLUE},setsar=2")):
        assert frames.shape == (5, 48, 128, 3)
        np.testing.assert_allclose(frames[0, 24, [54, 74]], [RED, BLUE], atol=8)


def test_mixed_and_odd_sizes_share_a_batch(tmp_path):
    shapes = {"33x17": (17, 33), "192x96": (48, 96), "51x153": (144, 48)}
    source = "nullsrc=s={}:d=0.2,format=gray,geq=lum=200*gte(2*X\\,W)"
    paths = [film(tmp_path / f"{size}.mkv", source.format(size), "-c:v ffv1") for size in shapes]
    for members, (height, width) in zip(decode_all(paths), shapes.values(), strict=True):
        frames = frames_of(members)
        assert frames.shape == (5, height, width, 3)
        assert frames[:, :, : width // 2 - 3].max() < 10 and frames[:, :, width // 2 + 3 :].min() > 190


def test_a_change_of_size_midway_keeps_the_first_size(tmp_path):
    small = film(tmp_path / "small.ts", counter(0.4, "64x48"))
    large = film(tmp_path / "large.ts", counter(0.4, "128x80"), f"{H264} -output_ts_offset 0.5")
    joined = tmp_path / "joined.ts"
    joined.write_bytes(small.read_bytes() + large.read_bytes())
    for frames in both_ways(joined):
        assert frames.shape == (20, 48, 64, 3)
        assert counted(frames) == [*range(10), *range(10)]


def test_a_variable_rate_repeats_no_frame_and_keeps_true_times(tmp_path):
    path = film(tmp_path / "variable.mkv", counter(1) + ",select=lt(n\\,5)+not(mod(n\\,6))")
    numbers = [0, 1, 2, 3, 4, 6, 12, 18, 24]
    assert [counted(frames) for frames in both_ways(path)] == [numbers, numbers]
    assert stored_sampling(decode_all([path])[0]).seconds[0] == pytest.approx(np.array(numbers) / 25)


def test_cover_art_is_not_the_video(tmp_path):
    cover = film(tmp_path / "cover.png", "color=red:s=200x200", "-frames:v 1")
    video, covered = film(tmp_path / "video.mp4", counter(0.2)), tmp_path / "covered.mp4"
    run_ffmpeg(
        "-i",
        cover,
        "-i",
        video,
        *["-map", "0", "-map", "1", "-c", "copy"],
        "-disposition:0",
        "attached_pic",
        covered,
    )
    assert [counted(frames) for frames in both_ways(covered)] == [[0, 1, 2, 3, 4]] * 2


def test_a_header_that_overstates_the_length_is_ignored(tmp_path):
    path = film(tmp_path / "boast.avi", counter(0.4), "-c:v rawvideo -pix_fmt bgr24")
    content = bytearray(path.read_bytes())
    for frame_count in (content.index(b"avih") + 24, content.index(b"strh") + 40):
        content[frame_count] = 30
    path.write_bytes(content)
    (members,) = decode_all([path], every_frame=False)
    assert counted(frames_of(members)) == [0, 2, 4, 5, 7, 9]


@pytest.mark.parametrize(("count", "expected"), [(1, [0, 0, 0]), (2, [0, 1, 1]), (3, [0, 1, 2])])
def test_a_clip_shorter_than_a_snippet_still_fills_it(tmp_path, count, expected):
    (members,) = decode_all([film(tmp_path / "short.mp4", counter(count / 25))], every_frame=False)
    assert counted(frames_of(members)) == 2 * expected


def test_awkward_relative_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    content = film(Path("plain.mp4"), counter(0.2)).read_bytes()
    names = ["-dash.mp4", "pipe:1.mp4", 'Mr. O\'B "x" #&()[]{}!;%d.MP4', "été 動画.mp4", "line\nbreak.mp4"]
    paths = [Path(name) for name in names if sys.platform != "win32" or not set(name) & set(':"\n')]
    for path in paths:
        path.write_bytes(content)
    for path, members in zip(paths, decode_all(paths), strict=True):
        assert counted(frames_of(members)) == counted(streamed(path, grey=True)) == [0, 1, 2, 3, 4]


@pytest.mark.skipif(not os.environ.get("NCD_TEST_DATA"), reason="NCD_TEST_DATA is not set")
def test_real_files_match_a_plain_decoding(tmp_path):
    paths = sorted(Path(os.environ["NCD_TEST_DATA"], "formats").iterdir())
    assert paths
    for path, members in zip(paths, decode_all(paths, every_frame=False), strict=True):
        frames = frames_of(members)
        numbers = np.ravel(stored_sampling(members).numbers)
        plain = tmp_path / "plain.rgb"
        options = "-vf scale=96:96,setpts=N/TB -r 1 -pix_fmt rgb24 -f rawvideo"
        run_ffmpeg("-i", path, *options.split(), plain)
        expected = np.fromfile(plain, np.uint8).reshape(-1, 96, 96, 3)
        assert len(streamed(path)) == len(expected), path.name
        for frame, reference in zip(frames, expected[numbers], strict=True):
            ours, theirs = (cv2.resize(x, (12, 12), interpolation=cv2.INTER_AREA) for x in (frame, reference))
            # JPEG blurs the colour of frames this small, so brightness is compared.
            assert np.abs((ours.astype(float) - theirs) @ (0.299, 0.587, 0.114)).mean() < 4, path.name
