import os
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import ncd
from tests.project import Project, stages_run
from tests.running import contents, entries, error_line, stage, wipe
from tests.video.footage import run_ffmpeg

KILL_AT_THE_ELEVENTH_CLIP = """
import itertools, os, pathlib
renames, replace = itertools.count(), pathlib.Path.replace
def replace_or_die(self, target):
    if not target.suffix and next(renames) == 10:
        os.kill(os.getpid(), 9)
    return replace(self, target)
pathlib.Path.replace = replace_or_die
"""


def editing_midway(module, function, edit):
    return f"""
import os, pathlib, {module} as module
original = module.{function}
def edit_first(*arguments, **options):
    {edit}
    return original(*arguments, **options)
module.{function} = edit_first
"""


def test_a_killed_stage_goes_on_from_the_last_finished_clip(project, finished_project):
    wipe(project, "data/decode", ".ncd")
    assert stage(project, "decode", before=KILL_AT_THE_ELEVENTH_CLIP, check=False).returncode == -signal.SIGKILL
    assert "80 computed, 10 reused" in stage(project, "decode").stdout
    assert contents(project.root / "data/decode") == contents(finished_project.root / "data/decode")
    assert list(project.root.glob(".ncd/store/*/*.partial"))
    project.run(sys.executable, "-m", "ncd.cli.main", "prune")
    assert not list(project.root.glob(".ncd/store/*/*.partial"))
    assert len(entries(project, "decode")) == 90


def test_only_added_videos_are_decoded_flowed_and_embedded(project):
    demo = project.root / "data/demo"
    (demo / "clips.csv").unlink(missing_ok=True)
    for video in sorted(demo.rglob("*.mp4"))[:2]:
        run_ffmpeg("-i", video, "-vf", "hflip", video.with_stem(f"mirrored_{video.stem}"))
    wipe(project, "data/scan", "data/decode", "data/flow", "data/shards", "data/embed")
    output = "".join(stage(project, name).stdout for name in ("scan", "decode", "flow", "shard", "embed"))
    for work in ("decode", "flow", "embed"):
        assert f"{work}: 2 computed, 90 reused" in output


def test_two_experiments_fill_one_store_at_once(project, finished_project, tmp_path):
    wipe(project, "data/decode", ".ncd")
    both = [project, project.copy(tmp_path / "other")]
    with ThreadPoolExecutor(2) as pool:
        outputs = list(pool.map(lambda one: stage(one, "decode", NCD_STORE=str(tmp_path / "store")).stdout, both))
    assert not any(" 0 computed" in output for output in outputs), "they did not overlap"
    for one in both:
        assert contents(one.root / "data/decode") == contents(finished_project.root / "data/decode")
    assert len(list(tmp_path.glob("store/[!.]*-*"))) == 1


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        ("params.yaml", "max_megabytes: 256", "max_megabytes: 1", "shard"),
        ("ncd/video/shards.py", "06d", "05d", "shards.py"),
        ("stages/shard.py", "clip.view", "clip.path", "shard.py"),
    ],
)
def test_an_edit_during_a_stage_fails_it(project, file, old, new, named):
    wipe(project, "data/shards")
    # The old mtime is put back, as when a file is moved into place.
    edit = f"p = pathlib.Path({file!r}); p.write_text(p.read_text().replace({old!r}, {new!r})); os.utime(p, (1, 1))"
    before = editing_midway("ncd.video.shards", "write_document", edit)
    assert f"{named} was edited" in error_line(stage(project, "shard", before=before, check=False))


def test_old_code_leaves_nothing_in_the_cache_of_new_code(project):
    wipe(project, "data/decode", ".ncd")
    edit = "p = pathlib.Path('ncd/video/sampling.py'); p.write_text(p.read_text().replace('+ 0.5', '+ 0.4'))"
    finished = stage(project, "decode", before=editing_midway("ncd.video.decode", "Cache", edit), check=False)
    assert "sampling.py was edited" in error_line(finished)
    assert not entries(project, "decode")


def test_a_full_disk_gives_one_line_and_leaves_no_part_of_a_clip(project):
    wipe(project, "data/decode", ".ncd")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))"
    before = editing_midway("ncd.video.decode", "frame_members", limit)
    line = error_line(stage(project, "decode", before=before, check=False, NCD_WORKERS="1"))
    assert "no room for" in line and ".ncd/store/decode-" in line
    assert not entries(project, "decode") and not list(project.root.glob(".ncd/store/*/*.partial"))


def test_a_fresh_clone_pulls_and_then_computes_only_an_added_video(project, tmp_path):
    project.run("dvc", "remote", "add", "--default", "remote", os.fspath(tmp_path / "remote"))
    project.commit()
    project.run("dvc", "push")
    project.run("git", "clone", "--quiet", ".", os.fspath(tmp_path / "clone"))
    clone = Project(tmp_path / "clone")
    clone.run("dvc", "pull")
    assert stages_run(clone.run("dvc", "repro").stdout) == {"scan"}

    videos = shutil.copytree(clone.root / "data/demo", tmp_path / "videos")
    (videos / "clips.csv").unlink()
    run_ffmpeg("-i", videos / "waving/subject01_wide.mp4", "-vf", "hflip", videos / "waving/mirrored.mp4")
    clone.set({"data.root": str(videos)})
    wipe(clone, ".ncd")
    output = clone.run("dvc", "repro", "embed").stdout
    for work in ("decode", "flow", "embed"):
        assert f"{work}: 1 computed, 90 reused" in output


def test_a_video_that_was_away_during_one_run_is_decoded_on_the_next(project, tmp_path):
    videos = shutil.copytree(project.root / "data/demo", tmp_path / "videos")
    (videos / "clips.csv").unlink()
    video = videos / "waving/mirrored.mp4"
    run_ffmpeg("-i", videos / "waving/subject01_wide.mp4", "-vf", "hflip", video)
    project.set({"data.root": str(videos)})
    project.run("dvc", "repro", "scan")
    video.rename(tmp_path / "away")
    assert "mirrored.mp4: it was moved" in project.run("dvc", "repro", "--single-item", "decode").stdout
    (tmp_path / "away").rename(video)
    assert "decode: 1 computed" in project.run("dvc", "repro", "decode").stdout
    assert project.json("data/decode/bad_clips.json")["clips"] == []
    assert stages_run(project.run("dvc", "repro", "decode").stdout) == {"scan"}


def test_the_library_finds_the_pipelines_features_in_the_store(project, monkeypatch, caplog):
    monkeypatch.chdir(project.root)
    caplog.set_level("INFO", "ncd")
    stored = ncd.Features.load("data/embed/features.safetensors")
    features = ncd.embed("data/demo", stored.recipe)
    assert [line for line in caplog.messages if "computed" in line] == [
        f"{work}: 0 computed, 90 reused" for work in ("decode", "flow", "embed")
    ]
    np.testing.assert_array_equal(features.values, stored.values[[stored.keys.index(key) for key in features.keys]])
    assert [Path(path).parent.name for path in features.paths] == features.labels.tolist()
    assert (len(set(features.groups)), len(set(features.views)), len(set(features.performances))) == (3, 3, 30)

    rows = [5, 0, 5]
    np.testing.assert_array_equal(ncd.embed(features.paths[rows], stored.recipe).values, features.values[rows])
    run_ffmpeg("-f", "lavfi", "-i", "color=black:64x48:d=1", "black.mp4")
    lenient = ncd.ClassMean().fit(features, features.labels)
    lenient.threshold += 10
    verdicts = lenient.predict(ncd.embed(["black.mp4", features.paths[0]], stored.recipe))
    assert (verdicts == "unknown").tolist() == [True, False]
    Path("broken.mp4").write_text("no video")
    for name in ("broken.mp4", "absent.mp4"):
        with pytest.raises(ncd.VideoError, match=name):
            ncd.embed([features.paths[0], name], stored.recipe)
