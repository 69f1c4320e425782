"""The stages that use torch's device, and prediction from what they wrote, on a mock GPU."""

import sys
from importlib import import_module

import pytest

from ncd.evaluation.results import Results
from ncd.prediction.predictor import Predictor
from ncd.video.media import read_media
from ncd.workflow import paths
from ncd.workflow.params import ParamsFile
from tests.mock_gpu import mock_gpu
from tests.running import wipe


@pytest.fixture
def run(project, monkeypatch):
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("NCD_STORE", str(project.root / ".ncd/store"))
    wipe(project, "data/methods")

    def run_main(stage, *arguments):
        monkeypatch.setattr(sys, "argv", [stage, *arguments])
        import_module(f"stages.{stage}").main(ParamsFile())

    return run_main


def predict_one():
    predictor = Predictor.load(paths.MODEL)
    (verdict,) = predictor.predict_many([paths.DEMO / read_media(paths.MEDIA)[0].path])
    assert 0 < verdict.confidence <= 1


@pytest.mark.parametrize(("kind", "trains_on"), [("cuda", "cuda"), ("mps", "cpu")])
def test_a_backbone_is_trained_and_then_predicts(kind, trains_on, project, run, small_network):
    project.set({"model.frozen": False, "train.epochs": 2, "train.steps_per_epoch": 1, "growth.steps": 1})
    with mock_gpu(kind) as gpu:
        run("discover", "nev_ncd")
        run("open_set", "podn")
        run("open_world")
        gpu.calls = 0
        predict_one()
    assert gpu.calls > 20
    for folder in (paths.DISCOVERY / "nev_ncd", paths.OPEN_WORLD):
        assert Results.load(folder).details["hardware"].startswith(trains_on)


def test_a_frozen_backbone_predicts(finished_project, tmp_path, monkeypatch):
    monkeypatch.chdir(finished_project.root)
    monkeypatch.setenv("NCD_STORE", str(tmp_path))
    monkeypatch.setenv("NCD_PRECISION", "float32")
    with mock_gpu() as gpu:
        predict_one()
    assert gpu.calls > 100
