import json
import re
import shutil
import signal

import numpy as np
import pytest
import torch
from torch import nn

import ncd
from ncd.core.arrays import read_arrays
from ncd.datasets.split import read_split
from ncd.errors import NcdError
from ncd.features.settings import ModelParams, Recipe
from ncd.training import clips
from ncd.training.loop import TrainSettings, train
from ncd.video.shards import Shards
from ncd.workflow import paths
from tests.running import contents, stage, wipe
from tests.training import small_backbone

END_TO_END = {"model.frozen": False, "train.epochs": 4, "train.steps_per_epoch": 3, "train.batch_size": 7}
NAME_THE_WRITER = """
import os
write = write_arrays
def write_arrays(path, *arguments, **header):
    print(f"rank {os.environ.get('RANK', 0)} writes", flush=True)
    write(path, *arguments, **header)
"""


@pytest.fixture
def end_to_end(project):
    shutil.copy(small_backbone.__file__, project.root / "ncd/features/backbones/r2plus1d.py")
    project.set(END_TO_END)
    project.environment |= {"NCD_PRECISION": "float32", "NCD_WORKERS": "1", "NCD_DEVICE": "cpu"}
    wipe(project, "data/methods")
    return project


def test_killed_training_resumes_and_ends_as_if_unbroken(end_to_end):
    def podn(**options):
        return stage(end_to_end, "open_set", "podn", DROPOUT="0.2", NCD_CHECKPOINT_SECONDS="0", **options)

    podn()
    unbroken = contents(end_to_end.root / "data/methods")
    wipe(end_to_end, "data/methods")
    # First just as P-ODN's warm-up ends, then in the middle of an epoch.
    assert podn(check=False, DIE_AT_BATCH="4").returncode == -signal.SIGKILL
    assert "resuming after step 3" in podn(check=False, DIE_AT_BATCH="3").stdout
    assert list(end_to_end.root.glob(".ncd/store/train-*/*.safetensors"))
    output = podn().stdout
    assert "resuming after step 5" in output and output.count("encodes") == 12 - 5
    assert contents(end_to_end.root / "data/methods") == unbroken
    assert not list(end_to_end.root.glob(".ncd/store/train-*"))


def test_two_processes_train_as_one_does(end_to_end):
    # SGD, because Adam would hide a gradient of the wrong scale.
    end_to_end.set({"train.optimizer": "sgd", "train.epochs": 2})
    with (end_to_end.root / "ncd/core/arrays.py").open("a") as code:
        code.write(NAME_THE_WRITER)

    def nev_ncd(processes):
        wipe(end_to_end, "data/methods")
        output = stage(end_to_end, "discover", "nev_ncd", NCD_PROCESSES=processes).stdout
        folder = end_to_end.root / "data/methods/discovery/nev_ncd"
        history = read_arrays(folder / "results.safetensors")[1]["history"]
        return output, read_arrays(folder / "model.safetensors", newest=2)[0], history

    (alone, weights, history), (shared, shared_weights, shared_history) = nev_ncd("1"), nev_ncd("2")
    halves = [str(int(size) // 2) for size in re.findall(r"encodes (\d+)", alone)]
    assert halves == re.findall(r"rank 0 encodes (\d+)", shared) == re.findall(r"rank 1 encodes (\d+)", shared)
    assert set(re.findall(r"rank (\d) writes", shared)) == {"0"}
    assert {"var", "cl"} <= set(history[-1])
    assert shared_history == [pytest.approx(epoch, rel=1e-4) for epoch in history]
    for name, values in weights.items():
        np.testing.assert_allclose(shared_weights[name], values, atol=2e-6, rtol=1e-4, err_msg=name)


def test_chunks_give_the_whole_batchs_gradient(small_network):
    def gradient(chunk_size):
        torch.manual_seed(0)
        encoder = clips.BackboneEncoder(ModelParams(), chunk_size)
        # Batch norm that is still learning takes its statistics by chunk.
        encoder.backbone.layers[1].eval()
        features = encoder(torch.randint(256, (7, 2, 16, 16, 3), dtype=torch.uint8))
        nn.functional.cross_entropy(features @ features.T * 10, torch.arange(7).roll(1)).backward()
        return encoder.backbone.layers[0].weight.grad, max(encoder.backbone.batches)

    (whole, _), (chunked, largest) = gradient(None), gradient(3)
    assert largest == 3 and whole.abs().max() > 1e-3
    torch.testing.assert_close(chunked, whole)


def test_a_backbone_learns_what_a_head_on_its_random_features_cannot(finished_project, small_network):
    shards, split = Shards(finished_project.root / paths.SHARDS), read_split(finished_project.root / paths.SPLIT)
    views = {clip.key: clip.view for clip in split.train}
    inputs = clips.ClipInputs(shards, list(views), Recipe(model=ModelParams(backbone="r2plus1d")), torch.device("cpu"))

    def last_loss(rate):
        settings = {"epochs": 6, "steps_per_epoch": 50, "batch_size": 16, "backbone_learning_rate": rate}
        return ncd.MaxLogit(**settings).fit(inputs, list(views.values())).history_[-1]["total"]

    assert last_loss(0.03) < 0.7 * last_loss(0.0)


def test_a_loss_that_turns_nan_stops_training_with_one_line():
    model = nn.Linear(1, 1)

    def step(epoch, generator):
        return {"total": model.weight.sum() * (float("nan") if epoch == 1 else 1)}

    with pytest.raises(NcdError, match=r"^the loss turned NaN or infinite in epoch 2; .*learning_rate$"):
        train(model, step, TrainSettings(), 1)


def test_the_other_processes_write_nothing_when_there_is_nothing_to_train(end_to_end):
    split = end_to_end.json("data/split/split.json") | {"hidden_class_count": 0}
    (end_to_end.root / "data/split/split.json").unlink()
    (end_to_end.root / "data/split/split.json").write_text(json.dumps(split))
    assert stage(end_to_end, "discover", "kmeans", NCD_PROCESSES="2").stdout.count("is skipped") == 1
