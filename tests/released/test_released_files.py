"""What ncd 0.1.0 (commit a34bdf9) stored must open in every later version.

The archive is a project that it made with `ncd init` and `dvc repro`, from 12 small clips of the demo's figure, with
every method, a labels file and the default backbone.
`verdicts.json` and `timeline.json` are what its `ncd predict` said.
"""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

import ncd
from ncd.datasets.split import read_split
from ncd.evaluation.results import MODEL_FILE, Results
from ncd.methods import BUILTIN
from ncd.video.shards import Shards
from ncd.workflow import paths
from ncd.workflow.runs import FIRST_PHASE_MODEL_FILE, Task
from tests.project import Project
from tests.running import error_line

FOLDERS = [f"{task}/{name}" for task in ("discovery", "open_set") for name in BUILTIN[task]]


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder / "project"


@pytest.mark.parametrize("folder", [*FOLDERS, "open_world"])
def test_each_model_gives_what_it_gave_on_the_stored_features(released, folder, tmp_path):
    folder = released / "data/methods" / folder
    if not folder.exists():
        pytest.skip("this method is newer than the release")
    held_out = Task.of(read_split(released / paths.SPLIT), ncd.Features.load(released / paths.FEATURES)).held_out
    model = ncd.Method.load(folder / (FIRST_PHASE_MODEL_FILE if folder.parent.name == "open_set" else MODEL_FILE))
    model.save(tmp_path / "again")
    then = Results.load(folder)
    for now in (model.outputs(held_out), ncd.Method.load(tmp_path / "again").outputs(held_out)):
        assert len(then.keys) == 4
        # `confidence` has since been given one meaning.
        for name in then.outputs.keys() - {"final_class", "confidence"}:
            np.testing.assert_allclose(now[name].astype(float), then.outputs[name], atol=1e-3, rtol=1e-3, err_msg=name)


def test_the_shards_open(released):
    shards = Shards(released / paths.SHARDS)
    shapes = {
        (clip.frame_count, clip.frame(11).shape, clip.flow(7).shape) for clip in map(shards.__getitem__, shards.keys)
    }
    assert (len(shards.keys), shapes) == (12, {(12, (48, 64, 3), (2, 48, 64))})


def test_the_model_gives_the_same_verdicts_through_the_documented_imports(released, monkeypatch, tmp_path):
    from ncd.prediction.options import Windowing
    from ncd.prediction.predictor import Predictor

    monkeypatch.setenv("NCD_PRECISION", "float32")
    monkeypatch.setenv("NCD_STORE", str(tmp_path))
    predictor = Predictor.load(released / paths.MODEL)
    then = json.loads((released / "verdicts.json").read_text())
    now = predictor.predict_many([released / row["video"] for row in then])
    then += json.loads((released / "timeline.json").read_text())
    now += predictor.timeline(released / "recording.mp4", Windowing(3.0, None, True))
    assert [(verdict.label, verdict.best_class) for verdict in now] == [(r["label"], r["best_class"]) for r in then]
    # A class's confidence has since come to allow for the chance of no class at all, which is a half at most.
    named = [(verdict, row) for verdict, row in zip(now, then, strict=True) if row["label"] != "unknown"]
    assert named and all(row["confidence"] / 2 - 0.03 < v.confidence < row["confidence"] + 0.03 for v, row in named)


def test_the_project_asks_for_its_upgrade_and_then_learns_its_labels(released, tmp_path):
    project = Project(shutil.copytree(released, tmp_path / "project"))
    project.run("git", "init", "--quiet")
    assert "ncd init . --upgrade" in error_line(project.run("dvc", "repro", check=False))
    params = (project.root / "params.yaml").read_text().splitlines()
    project.run("ncd", "init", ".", "--upgrade")
    assert set(params) <= set((project.root / "params.yaml").read_text().splitlines())

    quick = {"model.backbone": "r2plus1d", "model.frozen": True, "model.frames": 2, "model.size": 16}
    project.set(quick | {"discovery.methods": [], "open_set.methods": []})
    project.run("dvc", "repro")
    assert ncd.OpenWorld.load(project.root / paths.MODEL).classes_.tolist() == ["walking", "waving", "push-up"]
    assert (project.root / "labels.csv").read_bytes() == (released / "labels.csv").read_bytes()
