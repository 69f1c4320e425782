import pytest

from ncd.evaluation.results import Results
from ncd.prediction.predictor import Predictor
from ncd.video.media import read_media
from ncd.workflow import paths


@pytest.fixture(scope="session")
def model_file(finished_project):
    return finished_project.root / paths.MODEL


@pytest.fixture(scope="session")
def predictor(model_file, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NCD_STORE", str(tmp_path_factory.mktemp("store")))
        return Predictor.load(model_file)


@pytest.fixture(autouse=True)
def own_store(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("NCD_STORE", str(tmp_path_factory.mktemp("store")))


@pytest.fixture(scope="session")
def results(finished_project):
    return Results.load(finished_project.root / paths.OPEN_WORLD)


@pytest.fixture(scope="session")
def held_out_videos(finished_project, results):
    names = {clip.key: clip.path for clip in read_media(finished_project.root / paths.MEDIA)}
    return [finished_project.root / paths.DEMO / names[key] for key in results.keys]
