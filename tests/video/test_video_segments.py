"""A segment holds the frames shown from its start until before its end, in every container."""

import pytest

from ncd.video.frames import stream_frames
from ncd.video.process import Segment
from tests.video.footage import H264, counted, counter, film
from tests.video.reading import decode_all, frames_of

ENCODINGS = {
    "h264.mp4": f"{H264} -g 20",
    "h264.mkv": f"{H264} -g 20",
    "h264.avi": f"{H264} -g 20",
    "b_frames.avi": "-c:v mpeg4 -q:v 1 -bf 2 -g 20",
    "theora.ogv": "-q:v 8 -g 20",
    "plain.y4m": "-pix_fmt yuv420p",
    "mpeg2.mxf": "-q:v 1 -bf 2 -g 12",
    "h264.ts": f"{H264} -g 20",
    "one_key_frame.m2ts": f"{H264} -g 250 -sc_threshold 0",
    # A program stream has one timestamp for every 2 kB, and noise gives frames a usual number of bytes.
    "tiny_frames.mpg": "-c:v mpeg2video -q:v 1 -bf 2 -g 12",
    "mpeg2.mpg": "-vf noise=alls=40:allf=t -c:v mpeg2video -q:v 1 -bf 2 -g 12",
}
SPANS = {
    (None, 0.4): range(10),
    (0.04, 0.2): range(1, 5),
    (1.0, 2.0): range(25, 50),
    (2.59, 2.99): range(65, 75),
    (3.6, None): range(90, 100),
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_segments_hold_the_right_frames(tmp_path, name):
    path = film(tmp_path / name, counter(4), ENCODINGS[name])
    segments = [Segment(path, *span) for span in SPANS]
    expected = [list(numbers) for numbers in SPANS.values()]
    assert [counted(frames_of(members)) for members in decode_all(segments)] == expected
    assert counted(list(stream_frames(segments[3], [], grey=True))) == expected[3]


def test_an_end_between_frames_adds_no_frame(tmp_path):
    segment = Segment(film(tmp_path / "a.mp4", counter(4)), 1.61, 3.0)
    assert counted(list(stream_frames(segment, [], grey=True))) == list(range(41, 75))


def test_a_span_past_the_end_is_cut_short_or_named(tmp_path):
    path = film(tmp_path / "a.mp4", counter(1))
    overlapping, outside = decode_all([Segment(path, 0.8, 9.0), Segment(path, 5.0, 6.0)])
    assert counted(frames_of(overlapping)) == [20, 21, 22, 23, 24]
    assert str(outside) == "it has no frames in that span"
