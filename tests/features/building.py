"""Backbones and clips small enough for tests."""

import numpy as np
import pytest
import torch

from ncd.errors import NcdError
from ncd.features.backbones.base import build_backbone
from ncd.features.settings import ModelParams


def model_params(backbone, weights=None, frames=None, size=None):
    return ModelParams(
        backbone=backbone, weights=weights and str(weights), frozen=None, frames=frames, size=size, flow_channels=False
    )


def build(*settings, **named):
    return build_backbone(model_params(*settings, **named))


def random_clips(network, count):
    """From the generator whose numbers NumPy promises never to change."""
    shape = (count, *network.clip_format.shape)
    return torch.from_numpy(np.random.RandomState(0).randint(256, size=shape).astype(np.uint8))


def features(network, count=1):
    with torch.no_grad():
        return network.eval()(random_clips(network, count))


def assert_refused(reason, *settings, **named):
    with pytest.raises(NcdError, match=reason) as refusal:
        build(*settings, **named)
    assert "\n" not in str(refusal.value)
