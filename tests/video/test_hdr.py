"""HLG and PQ video looks like the same scene in SDR, by whichever way it is read."""

import subprocess

import numpy as np
import pytest

from ncd.video import frames as frames_module
from ncd.video.decode import stored_sampling
from ncd.video.frames import sampled_frames, scale_filter
from ncd.video.process import Segment
from ncd.video.recording import Recording
from tests.video.footage import film
from tests.video.reading import decode_all, frames_of

LEFT, RIGHT = (170, 60, 50), (60, 140, 90)
SCENE = "color=0x3c8c5a:s=70x50:d=0.4,format=gbrp,geq=r='170-110*gte(X,35)':g='60+80*gte(X,35)':b='50+40*gte(X,35)'"

pytestmark = pytest.mark.skipif(
    b" zscale " not in subprocess.check_output(["ffmpeg", "-v", "error", "-filters"]), reason="ffmpeg lacks zscale"
)


def hdr(path, transfer):
    conversion = f"zscale=tin=bt709:pin=bt709:min=gbr:rin=full:t={transfer}:p=2020:m=2020_ncl:r=tv:npl=203"
    tags = f"-color_trc {transfer} -color_primaries bt2020 -colorspace bt2020nc"
    return film(path, f"{SCENE},{conversion},format=yuv420p10le", f"-c:v libx264 -crf 1 {tags}")


@pytest.mark.parametrize(("name", "transfer"), [("a.mov", "arib-std-b67"), ("a.ts", "smpte2084")])
def test_colours_are_those_of_the_scene(tmp_path, name, transfer):
    path, plain = hdr(tmp_path / name, transfer), film(tmp_path / "plain.mp4", SCENE)
    segment = Segment(path, 0.1, 0.3)
    sdr, whole, part = decode_all([Segment(plain), Segment(path), segment], short_side=45)
    streamed = [rgb for _, rgb in Recording(path).frames([scale_filter(45)])]
    for frames in (frames_of(sdr), frames_of(whole), frames_of(part), streamed):
        np.testing.assert_allclose(frames[0][20, [10, 50]], [LEFT, RIGHT], atol=8)
    with sampled_frames([(segment, stored_sampling(part))], 45, grey=True) as (grey,):
        np.testing.assert_allclose(grey[0][20, [10, 50]], np.dot([LEFT, RIGHT], (0.21, 0.72, 0.07)), atol=7)


def test_a_missing_filter_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(frames_module, "tone_mapping", lambda hdr: ["absent"] if hdr else [])
    refused, plain = decode_all([hdr(tmp_path / "a.mp4", "smpte2084"), film(tmp_path / "plain.mp4", SCENE)])
    assert str(refused) == "this ffmpeg lacks the absent filter"
    assert isinstance(plain, bytes)
