"""The report stays small and light, whatever the dataset."""

import subprocess
import sys

import numpy as np
from ncd.review.selection import Examples, select

from ncd.review import page as script_data
from ncd.review.page import write_report
from ncd.review.pictures import preview
from tests.project import REPOSITORY
from tests.review.material import OneClipShards, brightening_frames, key, make_inputs


def noisy_shards():
    return OneClipShards(np.random.default_rng(0).integers(0, 256, (20, 96, 128, 3), np.uint8))


def test_the_file_does_not_grow_with_the_clips(tmp_path):
    sizes = []
    for clips in (4_000, 100_000):
        bad = [{"key": "0", "path": "a.mp4", "reason": "empty"}] * (clips // 20)
        inputs = make_inputs(size=clips // 4, bad_clips=bad)
        write_report(inputs, OneClipShards(brightening_frames()), tmp_path / "report.html")
        sizes.append((tmp_path / "report.html").stat().st_size)
    assert sizes[1] < sizes[0] + 1000


def test_previews_share_one_budget(monkeypatch):
    inputs, shards = make_inputs(mapped=0), noisy_shards()
    selection = select(inputs.findings, {})
    monkeypatch.setattr(script_data, "ALL_PREVIEWS_BYTES", 600_000)
    assert len(preview(shards["0"], 10**9).url) * len(selection.keys) > 600_000
    clips = script_data.script_data(inputs, selection, shards)["clips"].values()
    assert sum(len(clip["url"]) for clip in clips) <= 600_000
    assert all(clip["frames"] > 1 for clip in clips)


def test_among_very_many_clusters_the_unnamed_are_shown():
    inputs = make_inputs(known=[str(at) for at in range(400)], clusters=["named"] * 900 + [None] * 100)
    selection = select(inputs.findings, {})
    assert len(selection.keys) < 700
    assert all(selection.clusters[at].typical and selection.clusters[at].doubtful for at in range(900, 1000))


def test_each_performance_is_shown_once():
    inputs = make_inputs(known=[], clusters=[None], size=6)
    selection = select(inputs.findings, {key(0, rank): rank // 2 for rank in range(6)})
    assert selection.clusters[0] == Examples([key(0, 1), key(0, 3)], [key(0, 5)])


def test_the_stage_imports_neither_torch_nor_sklearn():
    code = "import sys, stages.report; sys.exit(' '.join({'torch', 'sklearn'} & sys.modules.keys()) or None)"
    subprocess.run([sys.executable, "-c", code], cwd=REPOSITORY, check=True)
