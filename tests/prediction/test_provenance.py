"""A model runs only on the weights and the features that it was trained with."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file

import ncd
from ncd.errors import NcdError
from ncd.features import extractor, probe
from ncd.features.backbones.base import Backbone
from ncd.features.embed import _extractor
from ncd.flow import clip as flow_clip
from ncd.training.clips import ClipInputs
from ncd.video.shards import Shards
from tests.features.scenes import JUMPING, RECIPE, SWAYING, scene
from tests.video.footage import film
from tests.video.samples import written_shards

LABELS = ["sway", "jump"]


def save_weights(folder, seed):
    import timm

    torch.manual_seed(seed)
    network = timm.create_model("test_resnet", zero_init_last=False)
    config = {"architecture": "test_resnet", "num_classes": 1000, "pretrained_cfg": network.pretrained_cfg}
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    save_file(network.state_dict(), folder / "model.safetensors")


def embedded(videos=("sway.mp4", "jump.mp4"), store="store"):
    return ncd.embed(videos, RECIPE, store=store, model={"backbone": "timm", "weights": "weights", "size": 32})


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("NCD_PRECISION", "float32")
        for name, place in zip(LABELS, [SWAYING, JUMPING], strict=True):
            film(folder / f"{name}.mp4", scene(place))
        save_weights(folder / "weights", seed=1)
        ncd.OpenWorld().fit(embedded(), LABELS).save("model")
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(trained, tmp_path / "copy"))
    monkeypatch.setenv("NCD_PRECISION", "float32")
    _extractor.cache_clear()


@pytest.fixture
def edited_code(monkeypatch):
    monkeypatch.setattr(probe, "feature_code", lambda recipe: "edited")


def change_crop(monkeypatch):
    monkeypatch.setattr(extractor, "ACTOR_BOXES", ((1.2, 0.0), (1.9, 0.2)))


def change_normalisation(monkeypatch):
    normalised = Backbone.normalised
    monkeypatch.setattr(Backbone, "normalised", lambda self, clips, *_: normalised(self, clips, [0.4] * 3, [0.3] * 3))


def change_flow_scale(monkeypatch):
    encode = flow_clip.encode_flow
    monkeypatch.setattr(flow_clip, "encode_flow", lambda flow, quality: encode(1.1 * flow, quality))


def test_the_same_inputs_give_the_same_bytes_from_another_store():
    ncd.OpenWorld().fit(embedded(store="another"), LABELS).save("again")
    assert Path("again").read_bytes() == Path("model").read_bytes()


def test_other_weights_under_the_same_name_are_refused_and_get_their_own_features():
    before = embedded()
    save_weights(Path("weights"), seed=2)
    with pytest.raises(NcdError, match="weights now holds other weights"):
        ncd.Predictor.load("model")
    after = embedded()
    assert (before.values != after.values).any()
    with pytest.raises(NcdError, match="made with other weights"):
        ncd.OpenWorld.load("model").predict(after)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_other_code_that_gives_the_same_features_is_accepted(edited_code, precision, monkeypatch):
    monkeypatch.setenv("NCD_PRECISION", precision)
    assert ncd.Predictor.load("model").predict("jump.mp4").label == "jump"


@pytest.mark.parametrize("change", [change_crop, change_normalisation, change_flow_scale])
def test_code_that_gives_other_features_is_refused(edited_code, change, monkeypatch):
    change(monkeypatch)
    with pytest.raises(NcdError, match="trained on other features"):
        ncd.Predictor.load("model")


def test_an_upgraded_library_renews_the_stored_features_only_if_it_changes_them(monkeypatch):
    before = embedded()
    monkeypatch.setattr(probe, "version", lambda name: "99")
    assert embedded().provenance == before.provenance
    change_normalisation(monkeypatch)
    assert (embedded().values != before.values).any()
    with pytest.raises(NcdError, match="trained on other features"):
        ncd.Predictor.load("model")


def test_a_random_backbone_that_starts_otherwise_is_refused(monkeypatch):
    model = ncd.OpenWorld().fit(ncd.embed(["sway.mp4", "jump.mp4"], RECIPE, store="store"), LABELS)
    seed = torch.manual_seed
    monkeypatch.setattr(torch, "manual_seed", lambda number: seed(number + 1))
    with pytest.raises(NcdError, match="trained on other features"):
        ncd.Predictor(model)


def test_a_backbone_trained_end_to_end_is_checked_too(tmp_path, monkeypatch):
    shards = Shards(written_shards(tmp_path))
    recipe = embedded().recipe.changed({"model": {"frozen": False}})
    clips = ClipInputs(shards, shards.keys, recipe, torch.device("cpu"))
    ncd.OpenWorld(epochs=1, steps_per_epoch=2, batch_size=4).fit(clips, [0, 1, 0, 1, 0]).save("whole")
    monkeypatch.setattr(probe, "feature_code", lambda recipe: "edited")
    assert ncd.Predictor.load("whole").classes == ["0", "1"]
    change_normalisation(monkeypatch)
    with pytest.raises(NcdError, match="trained on other features"):
        ncd.Predictor.load("whole")


@pytest.mark.parametrize("zeros", [2, 4096, 100_000])
def test_a_model_whose_tail_is_zeros_is_damaged_in_either_format(zeros):
    with tarfile.open(Path(__file__).parents[1] / "released/0.1.0.tar.xz") as archive:
        archive.extractall("released", filter="data")
    released = Path("released/project/data/methods/open_world/model.safetensors")
    assert not ncd.OpenWorld.load(released).recipe_.embed.ignore_overlays
    for sound in (released, Path("model")):
        content = sound.read_bytes()
        Path("copied").write_bytes(content.rstrip(b"\0")[:-zeros].ljust(len(content), b"\0"))
        with pytest.raises(NcdError, match="damaged"):
            ncd.Predictor.load("copied")
