"""One clock, the player's, in every container and after every mishap. Each frame shows the time that it is due."""

import os

import numpy as np
import pytest

from ncd.datasets.clips import Listed
from ncd.datasets.scan import scan
from ncd.datasets.windows import Windowing, durations
from ncd.flow.clip import flow_clips
from ncd.flow.params import FlowParams
from ncd.video import index_cache
from ncd.video.decode import decode_dataset, refuse_many_bad_clips, stored_sampling
from ncd.video.frames import sampled_frames
from ncd.video.process import Segment, VideoError
from ncd.video.recording import Recording
from ncd.video.timeline import frame_times
from tests.video.footage import numbered, numbers_shown
from tests.video.mishaps import FILES, GOP, RATE, X264, make
from tests.video.reading import decode_all, decode_params, frames_of

# More seeds search further: NCD_TEST_SEEDS=10.
SEEDS = range(int(os.environ.get("NCD_TEST_SEEDS", 1)))


def shown(members: bytes | VideoError) -> list[int]:
    return numbers_shown(frames_of(members))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("name", "mishap"), [(name, each) for name, (_, all_) in FILES.items() for each in all_])
def test_every_reader_gives_the_frames_that_a_player_shows(tmp_path, name, mishap, seed):
    random = np.random.default_rng([seed, *f"{name}{mishap}".encode()])
    start = GOP * int(random.integers(3, 8))
    footage = make(tmp_path / name, FILES[name][0], mishap, start, start + GOP * int(random.integers(3, 7)))
    numbers = np.array(footage.numbers)

    recording = Recording(footage.path)
    places, frames = zip(*recording.frames([]), strict=True)
    assert numbers_shown(frames) == (numbers % 4096).tolist()
    timing = recording.timing
    np.testing.assert_allclose(timing.seconds[list(places)], numbers / RATE, atol=footage.lead_seconds + 1e-3)
    assert timing.end_seconds == pytest.approx((numbers[-1] + 1) / RATE, abs=0.02)
    gaps = [pytest.approx(np.array(footage.gap) / RATE, abs=0.02)] if footage.gap else []
    assert (timing.holes, timing.pauses) == ((gaps, []) if mishap in ("hole", "mid-GOP") else ([], gaps))
    assert not timing.is_cut

    # One span lies across the mishap. Each edge is a little before a frame, so that it is no matter of rounding.
    firsts = [max(np.searchsorted(numbers, start) - 5, 0), random.integers(len(numbers) - 40), len(numbers) - 20]
    spans = [numbers[first : first + random.integers(10, 40)] for first in firsts]
    segments = [Segment(footage.path, max(span[0] - 0.3, 0) / RATE, (span[-1] + 0.7) / RATE) for span in spans]
    clips = decode_all(segments)
    assert [shown(members) for members in clips] == [(span % 4096).tolist() for span in spans]
    # The flow stage finds the same frames again, in another process.
    index_cache._cache.clear()
    with sampled_frames([(segments[0], stored_sampling(clips[0]))], 48, grey=True) as (frames,):
        assert numbers_shown(frames) == shown(clips[0])


@pytest.mark.parametrize("name", ["mpeg4.avi", "mjpeg.avi"])
def test_an_avi_that_loses_whole_chunks_keeps_its_time(tmp_path, name):
    path = numbered(tmp_path / name, range(600), f"-c:v {name[:5]} -q:v 2 -g {GOP}")
    size = path.stat().st_size
    with path.open("r+b") as file:
        file.seek(size * 2 // 5)
        file.write(bytes(size // 5))
    recording = Recording(path)
    places, frames = zip(*recording.frames([]), strict=True)
    ((start, end),) = recording.timing.holes
    assert 8 < start < 12 < end < 16 and recording.timing.end_seconds == pytest.approx(24)
    np.testing.assert_allclose(recording.timing.seconds[list(places[-100:])] * RATE, numbers_shown(frames[-100:]))
    assert shown(decode_all([Segment(path, 20, 21)])[0]) == list(range(500, 525))


def test_a_pause_has_no_frames_and_counts_towards_the_length(tmp_path):
    path = make(tmp_path / "pause.ts", X264, "joined pause", 100, 400, 600).path
    inside, after = decode_all([Segment(path, 6, 9), Segment(path, 18, 21)])
    assert str(inside) == "it has no frames in that span"
    assert shown(after) == list(range(450, 525))
    assert frame_times([Segment(path)])[0].end_seconds == pytest.approx(24)


def test_a_span_of_a_raw_stream_follows_its_own_frame_rate(tmp_path):
    usual, fast = (numbered(tmp_path / f"{rate}.h264", range(300), X264, rate) for rate in (25, 30))
    clips = decode_all([Segment(usual, 6, 9), Segment(fast, 6, 9)])
    assert [shown(members) for members in clips] == [list(range(150, 225)), list(range(180, 270))]


@pytest.mark.parametrize(("name", "mishap"), [("h264.mkv", "late"), ("h264.ts", "mid-GOP"), ("h264.mp4", "hole")])
def test_windows_hold_every_frame_once_and_no_hole(tmp_path, name, mishap, caplog):
    footage = make(tmp_path / name, X264, mishap, 80, 160)
    media, _ = scan(tmp_path, [Listed(name)], tmp_path / "store", Windowing(5, 2, tmp_path / "store"))
    media.sort(key=lambda clip: clip.start_seconds or 0)
    frames, samplings, failures = decode_dataset(tmp_path, media, decode_params(every_frame=True), tmp_path / "store")
    assert not failures and not any(sampling.holes for sampling in samplings.values())
    assert [number for clip in media for number in shown(frames.path(clip.key).read_bytes())] == footage.numbers
    assert ("cannot be decoded" in caplog.text) == (mishap != "late")


@pytest.mark.parametrize("name", ["h264.mp4", "mpeg4.mov"])
def test_an_annotated_span_leaves_a_hole_out_and_says_so(tmp_path, name, caplog):
    footage = make(tmp_path / name, FILES[name][0], "hole", 50, 150)
    spans = [(1.0, 7.0), (3.0, 4.0), (4.0, 5.0)]
    listed = [Listed(name, "walk", start_seconds=start, end_seconds=end) for start, end in spans]
    media, _ = scan(tmp_path, listed, tmp_path / "store")
    params = decode_params(snippets=8)
    frames, samplings, failures = decode_dataset(tmp_path, media, params, tmp_path / "store")
    refuse_many_bad_clips(media, failures, params)
    snippets = np.reshape(shown(frames.path(media[0].key).read_bytes()), (8, 3))
    assert set(snippets.flat) <= set(footage.numbers) and (np.diff(snippets) == 2).all()
    assert (snippets[:, 0] < 50).sum() == 4
    assert f"{name}: its frames from 2.00 to 6.00 s cannot be decoded" in caplog.text
    assert f"skipped {name} from 3 to 4 s: its frames in that span cannot be decoded" in caplog.text
    (flow,) = flow_clips([("a", Segment(footage.path, 1, 7), samplings[media[0].key])], FlowParams(), "cpu")
    assert isinstance(flow, bytes)


def test_durations_name_pauses_and_holes(tmp_path):
    make(tmp_path / "pause.ts", X264, "joined pause"), make(tmp_path / "hole.mp4", X264, "hole")
    media, _ = scan(tmp_path, [Listed("pause.ts"), Listed("hole.mp4")], tmp_path)
    measured = durations({clip.key: tmp_path / clip.path for clip in media}, tmp_path)
    found = {clip.path: (each.seconds, each.pauses, each.holes) for clip in media for each in [measured[clip.key]]}
    assert found == {"pause.ts": (8, [[2.4, 4.4]], []), "hole.mp4": (8, [], [[2.4, 4.4]])}


@pytest.mark.parametrize("name", ["h264.ts", "mpeg2.mpg"])
def test_a_stream_that_was_cut_off_is_read_and_reported(tmp_path, name):
    path = make(tmp_path / name, FILES[name][0], "none").path
    os.truncate(path, path.stat().st_size // 2 + 7)
    (members,) = decode_all([path], every_frame=False)
    assert stored_sampling(members).is_cut


@pytest.mark.parametrize("name", ["h264.mp4", "h264.ts", "raw.h264", "mpeg2.mpg"])
def test_a_window_costs_the_same_wherever_it_lies(tmp_path, name, monkeypatch):
    """The file is listed once, and spoiling all that lies well before a window does not touch it."""
    path = numbered(tmp_path / name, range(1500), FILES[name][0] + " -movflags faststart" * name.endswith("mp4"))
    listed = index_cache.index_of(path)
    monkeypatch.setattr(index_cache, "list_files", lambda paths: [pytest.fail("listed again") for _ in paths])
    monkeypatch.setattr(index_cache, "_version", lambda _, version=index_cache._version(path): version)  # noqa: B008
    size = path.stat().st_size
    with path.open("r+b") as file:
        file.seek(size // 3)
        file.write(bytes(size // 3))
    assert [shown(members) for members in decode_all([Segment(path, 56, 57)])] == [list(range(1400, 1425))]
    assert range(1400, 1425) not in listed.decoded or listed.raw_format
