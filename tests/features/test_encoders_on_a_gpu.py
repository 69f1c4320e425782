from typing import get_args

import numpy as np
import pytest

from ncd.features.embed import embed_clips
from ncd.features.settings import ModelParams, Recipe, StepParams
from ncd.features.steps.appearance import load_encoder
from ncd.video.shards import Shards
from tests.features.building import model_params
from tests.mock_gpu import mock_gpu
from tests.video.samples import VIEWS, written_shards

BACKBONES = get_args(ModelParams.model_fields["backbone"].annotation)


# The mock of mps refuses all that the one of cuda does, and float64 too.
@pytest.mark.parametrize(("name", "kind"), [("xclip", "cuda"), *((name, "mps") for name in BACKBONES)])
def test_a_frozen_backbone_runs_there(name, kind, tiny_weights, tmp_path):
    shards = Shards(written_shards(tmp_path, dict(list(VIEWS.items())[:1])))
    recipe = Recipe(
        model=model_params(name, tiny_weights.get(name), frames=4, size=32),
        decode={"snippets": 2, "snippet_frames": 2},
        embed={"variants": 2},
    )
    with mock_gpu(kind) as gpu:
        features, _ = embed_clips(shards, recipe, tmp_path / "store")
    assert gpu.calls > 100 and features.backend["device"] == kind and features.values.any()


@pytest.mark.parametrize("kind", ["cuda", "mps"])
def test_the_encoder_of_steps_runs_there(kind, tiny_steps):
    settings, generator = StepParams(**tiny_steps), np.random.default_rng(0)
    crops, shares = generator.integers(256, size=(2, 24, 24, 3), dtype=np.uint8), generator.dirichlet(np.ones(9), 2)
    with mock_gpu(kind) as gpu:
        there = load_encoder(settings)(crops, shares)
    assert gpu.calls > 20
    np.testing.assert_allclose(there, load_encoder(settings)(crops, shares), atol=0.05)
