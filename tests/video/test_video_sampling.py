"""Snippets are spaced in time, so flow means the same at any frame rate."""

import json

import numpy as np
import pytest

from benchmarks.tvl1_inputs import drifting_texture
from ncd.flow import tvl1
from ncd.flow.clip import flow_dataset, flow_members
from ncd.flow.cpu import solver
from ncd.flow.params import FlowParams
from ncd.video import frames
from ncd.video.clip import decode_flow, encode_flow, unpack
from ncd.video.decode import decode_dataset, stored_sampling
from ncd.video.index_cache import index_of
from ncd.video.sampling import Sampling, sample_snippets
from tests.video.footage import counted, counter, drift, film
from tests.video.reading import decode_all, decode_params, frames_of, scanned


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (np.arange(97) / 25, [[22, 24, 26], [70, 72, 74]]),
        (np.arange(193) / 50, [[44, 48, 52], [140, 144, 148]]),
        (np.arange(9) / 2, [[2, 3, 4], [6, 7, 8]]),
    ],
    ids=["25 a second", "50 a second", "slower than the step"],
)
def test_snippets_are_centred_and_spaced_in_time(times, expected):
    assert sample_snippets(times, decode_params()).numbers == expected


def test_the_same_motion_gives_the_same_flow_at_any_rate(tmp_path):
    sources = {f"at{rate}": drift(25, -12.5, seconds=1, rate=rate) for rate in (10, 25, 60)}
    sources["variable"] = drift(25, -12.5, seconds=1, rate=50) + ",select=lt(n\\,20)+not(mod(n\\,3))"
    clips = scanned(tmp_path, *(film(tmp_path / f"{name}.mkv", source).name for name, source in sources.items()))
    _, samplings, _ = decode_dataset(tmp_path, clips, decode_params(), tmp_path / "store")
    params = FlowParams(short_side=48, jpeg_quality=95)
    flow, _ = flow_dataset(tmp_path, clips, samplings, params, "cpu", tmp_path / "store")
    for clip in clips:
        files = unpack(flow.path(clip.key).read_bytes())
        bounds = json.loads(bytes(files["flow.json"]))["bounds"]
        fields = [decode_flow(files[f"flow_{order:05d}.jpg"], bound) for order, bound in enumerate(bounds)]
        np.testing.assert_allclose(np.median(fields, axis=(2, 3)), [(2, -1)] * 4, atol=0.12, err_msg=clip.path)


def test_many_frames_need_no_long_command_line(tmp_path, monkeypatch):
    video = film(tmp_path / "a.mp4", counter(4))
    monkeypatch.setattr(frames, "MAX_COMMAND_CHARACTERS", 100)
    (members,) = decode_all([video], every_frame=False, snippets=8)
    assert counted(frames_of(members)) == np.ravel(stored_sampling(members).numbers).tolist()


def test_a_pair_that_snippets_share_is_solved_once_and_stored_for_each(monkeypatch):
    numbers = np.array([[1, 2, 3], [0, 1, 2], [1, 2, 3]])
    seconds = np.array([0, 0.1, 0.3, 0.35])[numbers]
    grey = np.concatenate([drifting_texture(2, 20, 24, seed=seed) for seed in range(2)])
    fields = tvl1(grey[numbers]).reshape(-1, 20, 24, 2)
    gains = (0.1 / np.diff(seconds)).ravel().tolist()
    expected = [encode_flow(field * gain, 90)[0] for field, gain in zip(fields, gains, strict=True)]

    solved, solve = [], solver.solve
    monkeypatch.setattr(solver, "solve", lambda *job: solved.extend(job[1]) or solve(*job))
    files = unpack(flow_members("a", Sampling(numbers.tolist(), seconds.tolist(), 0.1), grey, FlowParams(), "cpu"))
    assert [bytes(file) for name, file in files.items() if name.endswith(".jpg")] == expected
    assert len(solved) == 3


@pytest.mark.parametrize(("short_side", "is_taken"), [(50, True), (48, False), (60, False)])
def test_the_shortcut_to_rgb_changes_no_pixel(tmp_path, monkeypatch, short_side, is_taken):
    video = film(tmp_path / "a.mp4", "testsrc2=s=80x60:d=0.2")
    assert bool(frames._rgb_shortcut(index_of(video), short_side)) == is_taken
    quick = decode_all([video], short_side=short_side)
    monkeypatch.setattr(frames, "_rgb_shortcut", lambda *_: [])
    assert quick == decode_all([video], short_side=short_side)
