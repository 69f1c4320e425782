import json

import pytest
import torch
from safetensors.torch import save_file

TINY_TRANSFORMER = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def timm_folder(tmp_path_factory):
    """Saves a timm architecture with random weights, in the hub's layout."""
    import timm

    def save(architecture):
        folder = tmp_path_factory.mktemp(architecture)
        torch.manual_seed(1)
        network = timm.create_model(architecture)
        config = {"architecture": architecture, "num_classes": 1000, "pretrained_cfg": network.pretrained_cfg}
        (folder / "config.json").write_text(json.dumps(config))
        save_file(network.state_dict(), folder / "model.safetensors")
        return folder

    return save


@pytest.fixture(scope="session")
def tiny_weights(tmp_path_factory, timm_folder):
    """A folder for each backbone that cannot start without one."""
    from transformers import Dinov2Config, Dinov2Model, XCLIPConfig, XCLIPModel

    folder = tmp_path_factory.mktemp("weights")
    Dinov2Model(Dinov2Config(**TINY_TRANSFORMER, image_size=32, patch_size=8)).save_pretrained(folder / "dinov2")
    text = {**TINY_TRANSFORMER, "intermediate_size": 16}
    vision = {**text, "image_size": 32, "patch_size": 8, "num_frames": 4, "mit_hidden_size": 16}
    config = XCLIPConfig(text_config=text, vision_config=vision, projection_dim=16)
    XCLIPModel(config).save_pretrained(folder / "xclip")
    resnet = timm_folder("test_resnet")
    return {"dinov2": folder / "dinov2", "xclip": folder / "xclip", "timm": resnet, "tsn": resnet}
