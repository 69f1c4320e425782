"""Every clip's features, through the store."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import NamedTuple, Protocol

import cv2
import numpy as np
import torch
from threadpoolctl import threadpool_limits

from ncd.core.device import precision_name, torch_device, torch_threads
from ncd.core.files import write_json
from ncd.core.store import Cache, Entries, record_use
from ncd.errors import NcdError
from ncd.features.extractor import Extractor
from ncd.features.settings import EmbedParams, ModelParams, Recipe
from ncd.features.table import Features, Stream
from ncd.features.weights import weights_checksums
from ncd.video.clip import Clip

# A CPU is already busy with one clip's variants, and a clip's digits then never depend on its neighbours.
CLIPS_PER_BATCH = {"cpu": 1, "cuda": 16}

_worker_limits = ExitStack()
_loading = Lock()


class ClipSource(Protocol):
    """Decoded clips with their flow, by key."""

    @property
    def keys(self) -> list[str]: ...

    def checksum(self, key: str) -> str: ...

    def members(self, key: str) -> bytes: ...


def embed_clips(clips: ClipSource, recipe: Recipe, store: Path) -> tuple[Features, Entries]:
    model, device = recipe.model, torch_device()
    backend = {"device": device.type, "precision": precision_name(device)}
    weights = weights_checksums(model.weights, store)
    # Local weights count by their content, wherever they are kept.
    settings = [model.model_dump(exclude={"frozen", "weights"}), weights or model.weights, recipe.embed.model_dump()]
    modules = ["ncd.features.extractor", f"ncd.features.backbones.{model.backbone}"]
    cache = Cache(store, "embed", modules, [settings, backend])
    extractor = _ExtractorKey(cache.folder.name, model, recipe.embed, device, backend["precision"])
    # Kept beside the entries, so that a run with nothing new never loads the backbone.
    layout = cache.folder / "streams.json"
    record_use(cache.folder, [layout.name])
    if not layout.exists():
        write_json(layout, [asdict(stream) for stream in _extractor(extractor).streams])
    streams = [Stream(**stream) for stream in json.loads(layout.read_bytes())]

    entries = Entries(cache, {key: clips.checksum(key) for key in clips.keys})
    compute = partial(_embed_batch, clips=clips, extractor=extractor)
    with one_thread_per_worker():
        cache.fill({name: key for key, name in entries.names.items()}, compute, CLIPS_PER_BATCH[device.type])
    values = np.empty((len(clips.keys), recipe.embed.variants, sum(stream.width for stream in streams)), np.float16)
    for row, key in zip(values, clips.keys, strict=True):
        row[:] = np.fromfile(entries.path(key), np.float16).reshape(row.shape)
    return Features(clips.keys, streams, values, backend, recipe), entries


@contextmanager
def one_thread_per_worker() -> Iterator[None]:
    """Clips run side by side, which beats splitting each small matrix product between the cores.

    The number of threads also changes the last digits. The caller's own settings are put back afterwards.
    """
    opencv_threads = cv2.getNumThreads()
    cv2.setNumThreads(0)
    try:
        with torch_threads(1), threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(opencv_threads)


class _ExtractorKey(NamedTuple):
    cache: str  # its name changes with the content of the weights
    model: ModelParams
    params: EmbedParams
    device: torch.device
    precision: str


@lru_cache(maxsize=1)
def _extractor(key: _ExtractorKey) -> Extractor:
    return Extractor(*key[1:])


def _embed_batch(keys: Sequence[str], clips: ClipSource, extractor: _ExtractorKey) -> list[bytes]:
    with _loading:
        extract = _extractor(extractor)
        # A Dask worker is outside the caller's limit, so it sets its own for good.
        if torch.get_num_threads() != 1 or cv2.getNumThreads() > 1:
            _worker_limits.enter_context(one_thread_per_worker())
    features = extract([Clip(clips.members(key)) for key in keys])
    if not np.isfinite(features).all():
        raise NcdError("the backbone gave features that are not finite; check model.weights")
    return [clip.tobytes() for clip in features]
