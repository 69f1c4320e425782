import numpy as np
import pytest
import torch

from ncd.features.settings import ModelParams, Recipe
from ncd.training import clips
from ncd.video.clip import Clip
from ncd.video.decode import frame_members
from ncd.video.sampling import Sampling
from tests.mock_gpu import mock_gpu
from tests.training import small_backbone


@pytest.fixture
def gpu():
    """A real one where there is one."""
    if torch.cuda.is_available():
        yield torch.device("cuda")
    else:
        with mock_gpu():
            yield torch.device("cuda")


@pytest.fixture
def small_network(monkeypatch):
    monkeypatch.setenv("NCD_WORKERS", "1")
    monkeypatch.setattr(clips, "build_backbone", small_backbone.Network)
    monkeypatch.setattr(clips, "_clip_format", lambda model: small_backbone.FORMAT)


@pytest.fixture
def coloured_clips(small_network):
    """Makes 24 noisy clips on a device, for the small backbone. Clip `n` has colour `n % 4`."""
    generator, sampling = np.random.default_rng(0), Sampling([[0, 1]], [[0, 0.1]], 0.1)
    colours = np.array([[200, 0, 0], [0, 200, 0], [0, 0, 200], [200, 200, 0]])
    frames = (colours[np.arange(24) % 4, None, None, None] + generator.integers(50, size=(24, 2, 16, 16, 3))).astype(
        "u1"
    )
    shards = {str(n): Clip(frame_members(str(n), sampling, frames[n], 90)) for n in range(24)}
    recipe = Recipe(model=ModelParams(backbone="r2plus1d"), decode={"snippets": 2, "snippet_frames": 2})
    return lambda device: clips.ClipInputs(shards, list(shards), recipe, torch.device(device))
