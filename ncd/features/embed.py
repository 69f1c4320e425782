"""Every clip's features, through the store."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path
from threading import Lock

import cv2
import numpy as np
import torch
from threadpoolctl import threadpool_limits

from ncd.backbones.params import ModelParams
from ncd.errors import NcdError
from ncd.features.extractor import Extractor
from ncd.features.params import EmbedParams
from ncd.features.streams import Stream
from ncd.features.table import FeatureTable
from ncd.hardware import precision_name, torch_device
from ncd.pipeline.store import Shelf, write_atomically
from ncd.shards.reader import Clip, Shards

# A CPU is already busy with one clip's variants, and a clip's digits then never depend on its neighbours.
CLIPS_PER_BATCH = {"cpu": 1, "cuda": 16}

_shared_extractor = cache(Extractor)
_loading = Lock()


def embed_dataset(
    shards: Shards, model: ModelParams, params: EmbedParams, weights_checksums: object, store: Path
) -> FeatureTable:
    if not model.is_frozen:
        return FeatureTable([], [], np.empty((0, 0, 0), np.float16), {})
    device = torch_device()
    backend = {"device": device.type, "precision": precision_name(device)}
    settings = [model.model_dump(exclude={"frozen"}), params.model_dump(), weights_checksums, backend]
    shelf = Shelf(store, "embed", ["ncd.features.extractor", f"ncd.backbones.{model.backbone}"], settings)
    recipe = (model, params, device, backend["precision"])
    # Kept beside the entries, so that a run with nothing new never loads the backbone.
    layout = shelf.folder / "streams.json"
    if not layout.exists():
        write_atomically(layout, json.dumps([asdict(s) for s in _shared_extractor(*recipe).streams]).encode())
    streams = [Stream(**stream) for stream in json.loads(layout.read_bytes())]

    names = {key: shards.checksum(key) for key in shards.keys}
    compute = partial(_embed_clips, shards=shards, recipe=recipe)
    with one_thread_per_worker():
        shelf.fill({name: key for key, name in names.items()}, compute, CLIPS_PER_BATCH[device.type], [layout.name])
    values = np.empty((len(names), params.variants, sum(stream.width for stream in streams)), np.float16)
    for row, name in zip(values, names.values(), strict=True):
        row[:] = np.fromfile(shelf.folder / name, np.float16).reshape(row.shape)
    return FeatureTable(shards.keys, streams, values, backend)


def one_thread_per_worker() -> threadpool_limits:
    """Clips run side by side, which beats splitting each small matrix product between the cores."""
    cv2.setNumThreads(0)
    torch.set_num_threads(1)
    return threadpool_limits(1)


# A Dask worker is outside the stage's own limit, and more threads would change the last digits.
_limit_threads_once = cache(one_thread_per_worker)


def _embed_clips(
    keys: Sequence[str], shards: Shards, recipe: tuple[ModelParams, EmbedParams, torch.device, str]
) -> list[bytes]:
    with _loading:
        extractor = _shared_extractor(*recipe)
        _limit_threads_once()
    features = extractor([Clip(shards.members(key)) for key in keys])
    if not np.isfinite(features).all():
        raise NcdError("the backbone gave features that are not finite; check model.weights")
    return [clip.tobytes() for clip in features]
