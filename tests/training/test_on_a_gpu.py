"""Every method, with a backbone that trains end to end. These run on a real GPU where there is one."""

import numpy as np
import pytest
import torch

import ncd
from ncd.methods import BUILTIN, DISCOVERY, IMPORT_PATHS, OPEN_SET, method_class
from ncd.methods.oracle import Oracle
from ncd.training.checkpoints import Checkpoints
from tests.training import small_backbone

TRUTH = np.array(["red", "green", "blue", "yellow"] * 6, object)
LABELS = np.where(np.arange(24) % 4 < 2, TRUTH, -1)
COLUMNS = {"groups": np.arange(24) // 4, "views": np.arange(24) // 4 % 2}
COLUMNS["performances"] = np.arange(24) // 8 * 4 + np.arange(24) % 4
QUICK = {"epochs": 2, "steps_per_epoch": 2, "batch_size": 6, "chunk_size": 8, "n_novel": 2}
QUICK |= {"embedding_width": 16, "unlabelled_per_class": 2, "restarts": 2, "growth_steps": 2, "heads": 1}
QUICK |= {"warmup_share": 0.5, "labels_to_add_class": 2, "stream_clips_per_class": 2, "false_reject_share": 0.9}
VARIANTS = [
    ("nev_ncd", {"lambda_adversary": 1.0, "cross_view_positives": True, "cluster_start_epochs": 1, "n_novel": None}),
    ("podn", {"optimizer": "sgd", "chunk_size": None}),
]


def quick(name, **changes):
    kind = method_class(name)
    return kind(**{key: value for key, value in QUICK.items() if key in kind().get_params()} | changes)


@pytest.mark.parametrize(("name", "changes"), [*((name, {}) for name in IMPORT_PATHS), *VARIANTS])
def test_a_method_trains_there_and_its_file_works_on_a_cpu(name, changes, gpu, coloured_clips, tmp_path, monkeypatch):
    monkeypatch.setenv("NCD_PRECISION", "float32")
    clips = coloured_clips(gpu)
    model = quick(name, **changes).fit(clips, LABELS, **COLUMNS)
    if name in BUILTIN[OPEN_SET]:
        model.learn_from_stream(Oracle(TRUTH.tolist()), clips, LABELS, **COLUMNS)
        model.add_classes(clips, TRUTH, **COLUMNS)
    elif name not in BUILTIN[DISCOVERY]:
        model.ask(Oracle(TRUTH.tolist()))
        model.cross_validate()
    assert {weight.device.type for weight in model.parameters()} == {"cuda"}
    model.save(tmp_path / "model")
    there, here = model.outputs(clips), type(model).load(tmp_path / "model").outputs(coloured_clips("cpu"))
    np.testing.assert_allclose(here["embedding"], there["embedding"], atol=0.02)


def test_training_resumes_there(gpu, coloured_clips, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("NCD_CHECKPOINT_SECONDS", "0")
    clips, forward = coloured_clips(gpu), small_backbone.Network.forward
    unbroken = quick("podn").fit(clips, LABELS).history_
    clips.checkpoints_for = lambda data: Checkpoints(tmp_path, "ncd.methods", [], gpu)

    def stop_at_the_second_step(network, pixels):
        if len(network.batches) == 1:
            raise KeyboardInterrupt
        return forward(network, pixels)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(small_backbone.Network, "forward", stop_at_the_second_step)
        quick("podn").fit(clips, LABELS)
    assert quick("podn").fit(clips, LABELS).history_ == [pytest.approx(epoch, rel=0.02) for epoch in unbroken]
    assert "resuming after step 1" in capsys.readouterr().out


def test_a_batch_that_comes_after_the_warm_up_is_tried_at_the_first_step(gpu, coloured_clips, monkeypatch):
    monkeypatch.setenv("NCD_PRECISION", "float32")

    def fitted(device):
        return quick("nev_ncd", chunk_size=100, backbone_learning_rate=0.0).fit(coloured_clips(device), LABELS).encoder

    tried, untried = fitted(gpu).backbone, fitted("cpu").backbone
    assert (tried.batches, untried.batches) == ([20, 12, 12, 20, 20], [12, 12, 20, 20])
    torch.testing.assert_close(tried.cpu().state_dict(), untried.state_dict(), atol=1e-3, rtol=1e-3)


def test_one_performance_of_one_class_is_enough_there(gpu, coloured_clips):
    clips = coloured_clips(gpu)[np.arange(1)]
    assert ncd.OpenWorld(epochs=1, steps_per_epoch=1).fit(clips, ["red"]).predict(clips).tolist() == ["red"]
