import threading

import numpy as np
import pytest
import torch

import ncd
from ncd.training import batches, clips, global_batch

LABELS = np.where(np.arange(24) % 4 < 2, np.arange(24) % 4, -1)
BUDGET = {"epochs": 2, "steps_per_epoch": 4, "batch_size": 6}


@pytest.fixture
def loads(monkeypatch):
    """The seeds of each batch that is decoded, and whether the training's own thread had to do it."""
    seen, load = [], clips.load_batch

    def noting(shards, keys, clip_format, seeds, *rest):
        seen.append((seeds, threading.current_thread() is threading.main_thread()))
        return load(shards, keys, clip_format, seeds, *rest)

    monkeypatch.setattr(clips, "load_batch", noting)
    return seen


@pytest.mark.parametrize(
    ("method", "waits"),
    [
        (ncd.Podn(**BUDGET, warmup_share=0.5), 1),
        (ncd.KMeans(**BUDGET, n_novel=2), 1),
        # Its batches change after the warm-up, when two of the old kind have been decoded.
        (ncd.NevNcd(**BUDGET, n_novel=2, embedding_width=16, restarts=2, cross_view_positives=True), 3),
    ],
)
def test_later_steps_clips_are_decoded_ahead_and_the_result_is_the_same(
    method, waits, coloured_clips, loads, monkeypatch
):
    monkeypatch.setenv("DROPOUT", "0.2")
    ahead = method.fit(coloured_clips("cpu"), LABELS).state_dict()
    waited = [in_step for seeds, in_step in loads if seeds[0] is not None]
    assert (sum(waited), len(waited)) == (waits, 8 + waits - 1)
    monkeypatch.setattr(batches, "STEPS_AHEAD", 0)
    torch.testing.assert_close(method.fit(coloured_clips("cpu"), LABELS).state_dict(), ahead, atol=0, rtol=0)


def test_a_process_decodes_its_share_and_sends_no_pixels(coloured_clips, loads, monkeypatch):
    sent = []
    for module in (clips, global_batch):
        monkeypatch.setattr(module, "rank_and_count", lambda: (1, 2))
    monkeypatch.setattr(global_batch.distributed, "all_reduce", lambda tensor: sent.append(tuple(tensor.shape)))
    inputs, generator = coloured_clips("cpu"), np.random.default_rng(0)
    batch = torch.cat([inputs.augmented(np.arange(3), generator), inputs.augmented(np.arange(6), generator)[1:]])
    clips.BackboneEncoder(inputs.recipe.model, None)(batch)
    assert [seeds for seeds, _ in loads] == [batch.seeds[1::2]]
    # Batch norm's three sums, and the features.
    assert sent == [(3, 8), (8, 32)]
