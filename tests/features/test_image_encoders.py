"""DINOv2, timm's encoders, and the two-stream TSN on top of them."""

import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

from ncd.errors import NcdError
from ncd.features.weights import DEFAULT_WEIGHTS, pretrained_folder
from tests.features.building import assert_refused, build, features, random_clips


@pytest.mark.parametrize(
    ("name", "parameters", "first_kernels"),
    [
        ("dinov2", 22_056_576, "embeddings.patch_embeddings.projection.weight"),
        ("timm", 11_176_512, "conv1.weight"),
    ],
)
def test_weights_from_a_folder_equal_those_from_the_hub(name, parameters, first_kernels, tmp_path):
    try:
        folder = shutil.copytree(pretrained_folder(DEFAULT_WEIGHTS[name]), tmp_path / "copy")
    except NcdError as error:
        pytest.skip(str(error))
    from_hub, from_folder = (build(name, weights, frames=2, size=28) for weights in (None, folder))
    assert features(from_hub).equal(features(from_folder))
    assert from_hub.encoder.get_parameter(first_kernels).equal(load_file(folder / "model.safetensors")[first_kernels])
    assert sum(weight.numel() for weight in from_hub.parameters()) == parameters


@pytest.mark.parametrize("name", ["dinov2", "timm"])
def test_streams_are_the_mean_and_spread_of_the_frames(name, tiny_weights):
    network = build(name, tiny_weights[name], frames=2, size=32).eval()
    clip = random_clips(network, 1)
    first, second = (network(clip[:, [at, at]]).chunk(2, dim=1)[0] for at in (0, 1))
    expected = torch.cat([(first + second) / 2, (first - second).abs() / 2], dim=1)
    torch.testing.assert_close(network(clip), expected, atol=2e-4, rtol=0)


@pytest.mark.parametrize("name", ["dinov2", "timm"])
@pytest.mark.parametrize("damage", ["missing layer", "other shape", "truncated", "other library"])
def test_damaged_folder_is_refused(name, damage, tiny_weights, tmp_path):
    source = {"dinov2": "timm", "timm": "dinov2"}[name] if damage == "other library" else name
    file = shutil.copytree(tiny_weights[source], tmp_path / "weights") / "model.safetensors"
    state = load_file(tiny_weights[source] / file.name)
    kernels = next(key for key in state if state[key].ndim == 4)
    if damage == "missing layer":
        del state[kernels]
    if damage == "other shape":
        state[kernels] = state[kernels][1:]
    save_file(state, file)
    if damage == "truncated":
        file.write_bytes(file.read_bytes()[:-100])
    assert_refused("model.weights: cannot load", name, file.parent)


def test_missing_layer_is_refused_where_timm_itself_overlooks_it(timm_folder):
    file = timm_folder("dla46x_c") / "model.safetensors"
    state = {key: tensor.clone() for key, tensor in load_file(file).items() if key != "base_layer.0.weight"}
    save_file(state, file)
    assert_refused("base_layer.0.weight is missing", "timm", file.parent, size=32)


def test_transformer_from_timm_takes_another_size(timm_folder):
    network = build("tsn", timm_folder("test_vit"), size=48)
    assert features(network).shape == (1, 2 * network.rgb.num_features)


def test_size_too_small_for_the_encoder_is_refused(timm_folder):
    assert_refused("model.size: .* cannot take 16 px", "timm", timm_folder("test_convnext"), size=16)


def test_tsn_flow_network_starts_from_the_mean_colour_kernel(tiny_weights):
    network = build("tsn", tiny_weights["tsn"])
    first_layer = network.rgb.pretrained_cfg["first_conv"] + ".weight"
    for key, weight in network.rgb.named_parameters():
        expected = weight.mean(dim=1, keepdim=True).expand(-1, 10, -1, -1) if key == first_layer else weight
        assert network.flow.get_parameter(key).equal(expected)
        assert network.flow.get_parameter(key) is not weight
    assert (network.clip_format.frames, network.clip_format.flow_stack) == (3, 5)
    assert network.clip_format.corner_crops


def test_tsn_keeps_its_branches_apart_and_averages_its_segments(tiny_weights):
    network = build("tsn", tiny_weights["tsn"], size=32).eval()
    assert [stream.branch for stream in network.streams] == ["rgb", "flow"]
    clip = random_clips(network, 1)
    whole = network(clip)
    torch.testing.assert_close(whole, sum(network(segment) for segment in clip.split(1, dim=1)) / 3)
    for changed, channels in enumerate([slice(3), slice(3, None)]):
        edited = clip.clone()
        edited[..., channels] = 128
        moved = (network(edited) != whole).view(2, -1).any(dim=1)
        assert moved.tolist() == [branch == changed for branch in range(2)]
