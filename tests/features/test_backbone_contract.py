"""What holds for every backbone."""

from typing import get_args

import pytest
import torch

from ncd.features.settings import ModelParams
from ncd.training.clips import BackboneEncoder
from tests.features.building import assert_refused, features, model_params, random_clips


@pytest.mark.parametrize("name", get_args(ModelParams.model_fields["backbone"].annotation))
def test_backbone_works_frozen_and_end_to_end(name, tiny_weights):
    encoder = BackboneEncoder(model_params(name, tiny_weights.get(name), frames=4, size=32), chunk_size=None)
    network = encoder.backbone
    assert network.clip_format.shape[:3] == (4, 32, 32)

    assert encoder.learning_rate == {"xclip": 1e-5, "vjepa2": 1e-5, "dinov2": 1e-5, "timm": 1e-4, "tsn": 1e-4}.get(
        name, 1e-3
    )

    together = features(network, 2)
    assert together.shape == (2, sum(stream.width for stream in network.streams))
    assert not torch.allclose(together[0], together[1])
    torch.testing.assert_close(features(network, 1)[0], together[0], atol=1e-4, rtol=1e-3)

    encoded = encoder.train()(random_clips(network, 2))
    (encoded * torch.randn_like(encoded)).sum().backward()
    gradients = {key: weight.grad for key, weight in network.named_parameters() if weight.requires_grad}
    assert next(iter(gradients.values())).any()
    # X-CLIP's features are taken before its last layer norm.
    unused = [key for key, gradient in gradients.items() if gradient is None and "post_layernorm" not in key]
    assert not unused
    assert all(gradient.isfinite().all() for gradient in gradients.values() if gradient is not None)

    exact = features(network, 2)
    rounded = features(network.to(torch.bfloat16), 2).float()
    assert torch.cosine_similarity(exact, rounded).min() > 0.99


@pytest.mark.parametrize(
    ("name", "settings", "reason"),
    [
        ("slowfast", {"frames": 6}, "model.frames must be a multiple of 4"),
        ("dinov2", {"size": 30}, "model.size must be a multiple of 8"),
        ("vjepa2", {"frames": 3}, "model.frames must be a multiple of 2"),
        ("xclip", {"frames": 5}, "take 4 frames"),
        ("xclip", {"size": 30}, "model.size must be a multiple of 8"),
    ],
)
def test_shape_that_the_architecture_cannot_take_is_refused(name, settings, reason, tiny_weights):
    assert_refused(reason, name, tiny_weights.get(name), **settings)
