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
    from transformers import (
        Dinov2Config,
        Dinov2Model,
        VJEPA2Config,
        VJEPA2ForVideoClassification,
        XCLIPConfig,
        XCLIPModel,
    )

    folder = tmp_path_factory.mktemp("weights")
    Dinov2Model(Dinov2Config(**TINY_TRANSFORMER, image_size=32, patch_size=8)).save_pretrained(folder / "dinov2")
    text = {**TINY_TRANSFORMER, "intermediate_size": 16}
    vision = {**text, "image_size": 32, "patch_size": 8, "num_frames": 4, "mit_hidden_size": 16}
    config = XCLIPConfig(text_config=text, vision_config=vision, projection_dim=16)
    XCLIPModel(config).save_pretrained(folder / "xclip")
    predictor = {"pred_hidden_size": 16, "pred_num_hidden_layers": 1, "pred_num_attention_heads": 2}
    config = VJEPA2Config(**TINY_TRANSFORMER, **predictor, crop_size=16, patch_size=8, frames_per_clip=2)
    VJEPA2ForVideoClassification(config).save_pretrained(folder / "vjepa2")
    resnet = timm_folder("test_resnet")
    return {name: folder / name for name in ("dinov2", "xclip", "vjepa2")} | {"timm": resnet, "tsn": resnet}
