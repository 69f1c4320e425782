"""R(2+1)D, SlowFast and P3D."""

import zlib
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional
from torchvision.models.video import R2Plus1D_18_Weights, r2plus1d_18

from ncd.features.backbones import p3d
from tests.features.building import assert_refused, build, features, random_clips

# PyTorchVideo 0.1.5's `create_slowfast` with `weights_from_names`, on the first of `random_clips` at 8 frames of
# 64 px: its pooled features, averaged in runs of 256.
PYTORCHVIDEO_FEATURES = [1.604665, 1.888422, 1.657678, 1.541250, 1.557477, 1.625597, 1.778712, 1.596187, 1.328288]


def weights_from_names(state):
    """Values that depend on each tensor's name and shape alone, scaled to keep activations near 1."""
    for key, tensor in state.items():
        if tensor.is_floating_point():
            generator = np.random.RandomState(zlib.crc32(key.encode()))
            noise = torch.from_numpy(generator.random_sample(tensor.shape)).float() - 0.5
            if tensor.ndim > 1:
                tensor.copy_(noise * (12 / tensor[0].numel()) ** 0.5)
            else:
                tensor.copy_(noise + 1 if key.endswith(("weight", "var")) else noise / 5)
    return state


@pytest.mark.parametrize(
    ("name", "parameters", "frames", "size"),
    [
        ("r2plus1d", 31_505_325, 16, 112),
        ("slowfast", 34_566_488, 32, 224),
        ("p3d", pytest.approx(25.7e6, abs=0.05e6), 16, 160),
    ],
)
def test_published_size(name, parameters, frames, size):
    with torch.device("meta"):
        network = build(name)
    kinetics_classifier = (network.streams[0].width + 1) * 400
    assert sum(weight.numel() for weight in network.parameters()) + kinetics_classifier == parameters
    assert network.clip_format.shape == (frames, size, size, 3)


@pytest.mark.parametrize("name", ["slowfast", "p3d"])
def test_overfits_a_batch_that_only_the_order_of_frames_tells_apart(name):
    network = build(name, frames=4, size=32)
    forwards = random_clips(network, 2)
    clips, labels = torch.cat([forwards, forwards[:, [0, 2, 1, 3]]]), torch.arange(4)
    classifier = nn.Linear(network.streams[0].width, 4).requires_grad_(False)
    optimizer = torch.optim.Adam(network.parameters(), 1e-3, fused=True)
    for _ in range(30):
        loss = functional.cross_entropy(classifier(network(clips)), labels)
        if loss < 0.05:
            break
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    assert loss < 0.05


def test_p3d_blocks_take_turns_and_the_last_stage_is_plain():
    with torch.device("meta"):
        middles = [type(module) for module in build("p3d").modules() if isinstance(module, p3d.Spatial)]
    assert middles == [p3d.Serial, p3d.Parallel, p3d.Skipping] * 4 + [p3d.Serial] + [p3d.Spatial] * 3


def test_slowfast_computes_what_pytorchvideo_does_from_a_file_in_its_layout(tmp_path):
    with torch.device("meta"):
        network = build("slowfast")
    state = weights_from_names(network.to_empty(device="cpu").state_dict())
    torch.save({"model_state": {**state, "blocks.6.proj.bias": torch.zeros(400)}, "epoch": 1}, tmp_path / "sf.pyth")
    found = features(build("slowfast", tmp_path / "sf.pyth", frames=8, size=64))
    assert found.view(9, 256).mean(dim=1).tolist() == pytest.approx(PYTORCHVIDEO_FEATURES, abs=1e-4)


def test_kinetics_weights_give_torchvisions_features(tmp_path, monkeypatch):
    published = R2Plus1D_18_Weights.KINETICS400_V1
    reference = r2plus1d_18().eval()
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    downloaded = tmp_path / "hub/checkpoints" / published.url.rpartition("/")[2]
    downloaded.parent.mkdir(parents=True)
    torch.save(reference.state_dict(), downloaded)
    network = build("r2plus1d", "kinetics", frames=4, size=32)
    reference.fc = nn.Identity()
    preprocess = published.transforms(crop_size=(32, 32), resize_size=(32, 32))
    with torch.no_grad():
        expected = reference(preprocess(random_clips(network, 1).permute(0, 1, 4, 2, 3)))
    torch.testing.assert_close(features(network), expected, atol=1e-5, rtol=1e-3)


@pytest.mark.filterwarnings("ignore:.*meta parameter")
@pytest.mark.parametrize(
    ("file", "write", "reason"),
    [
        ("absent.pth", lambda path: None, "is no file"),
        ("empty.pth", Path.touch, "cannot load"),
        ("page.pth", lambda path: path.write_text("<html>"), "cannot load"),
        ("page.safetensors", lambda path: path.write_text("<html>"), "cannot load"),
        ("tensor.pth", lambda path: torch.save(torch.zeros(1), path), "no state dict"),
        ("object.pth", lambda path: torch.save(nn.Identity(), path), "more than tensors"),
        ("other.safetensors", lambda path: save_file({"fc.bias": torch.zeros(1)}, path), "Missing key"),
    ],
)
def test_wrong_file_is_refused(file, write, reason, tmp_path):
    write(tmp_path / file)
    with torch.device("meta"):
        assert_refused(reason, "p3d", tmp_path / file)


def test_p3d_has_no_kinetics_weights():
    with torch.device("meta"):
        assert_refused("no library publishes", "p3d", "kinetics")
