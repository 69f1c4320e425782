"""Whatever ncd reads can be played, on the clock that labels use."""

import pytest

from ncd.review.playback import encoded, piece_edges
from ncd.video.frames import stream_frames
from ncd.video.process import Segment
from tests.video.footage import H264, film, numbered, numbers_shown


def played(piece, tmp_path):
    (tmp_path / "piece.mp4").write_bytes(encoded(piece))
    return list(stream_frames(Segment(tmp_path / "piece.mp4"), [], grey=False))


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.avi", "-c:v mpeg4 -q:v 2"), ("late.ts", f"{H264} -output_ts_offset 500"), ("raw.h264", H264)],
)
def test_the_pieces_join_into_the_whole_span(tmp_path, name, options):
    video = numbered(tmp_path / name, range(250), options, rate=10)
    edges = piece_edges(Segment(video, 2.0))
    assert edges == pytest.approx([2, 12, 25])
    assert numbers_shown(played(Segment(video, *edges[1:]), tmp_path)) == list(range(120, 250))


def test_a_frame_is_held_through_a_gap(tmp_path):
    video = numbered(tmp_path / "a.mkv", range(30), f"-vf select='lt(n,10)+gt(n,19)' -vsync vfr {H264}", rate=10)
    assert numbers_shown(played(Segment(video, 0, 3), tmp_path)) == [*range(10), *[9] * 10, *range(20, 30)]


def test_an_odd_size_plays_in_full(tmp_path):
    video = film(tmp_path / "a.mkv", "testsrc=s=641x361:d=0.2", "-c:v ffv1")
    assert played(Segment(video, *piece_edges(Segment(video))), tmp_path)[0].shape == (362, 642, 3)
