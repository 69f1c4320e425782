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

from ncd.core.device import hardware, torch_device, torch_threads
from ncd.core.files import digest, write_json
from ncd.core.store import Cache, Entries, record_use
from ncd.errors import NcdError
from ncd.features.extractor import Extractor, frozen_precision
from ncd.features.probe import feature_code, library_versions, record_frozen
from ncd.features.provenance import PROBE_PRECISION, Provenance, Weights
from ncd.features.settings import Recipe
from ncd.features.streams import Stream
from ncd.features.table import Features
from ncd.features.weights import find_weights
from ncd.video.clip import Clip

# A worker cuts its next clips while a GPU has the earlier ones.
CLIPS_PER_TASK = 8

_worker_limits = ExitStack()
_loading = Lock()


class ClipSource(Protocol):
    """Decoded clips with their flow, by key."""

    @property
    def keys(self) -> list[str]: ...

    def checksum(self, key: str) -> str: ...

    def members(self, key: str) -> bytes: ...


def embed_clips(clips: ClipSource, recipe: Recipe, store: Path) -> tuple[Features, Entries]:
    device = torch_device()
    backend = {"device": device.type, "precision": frozen_precision(recipe, device)}
    weights = find_weights(recipe.model)
    extractor = _ExtractorKey(weights, recipe.changed({"model": weights.setting}), device, backend["precision"])
    cache, streams, provenance = _open_cache(store, extractor, backend)
    if provenance.libraries != library_versions() and provenance.difference(_record(extractor)):
        # An upgrade has changed the features, so the old ones cannot stand beside new ones.
        cache, streams, provenance = _open_cache(store, extractor, backend | library_versions())

    entries = Entries(cache, {key: clips.checksum(key) for key in clips.keys})
    compute = partial(_embed_batch, clips=clips, extractor=extractor)
    with one_thread_per_worker():
        cache.fill({name: key for key, name in entries.names.items()}, compute, CLIPS_PER_TASK)
    values = np.empty((len(clips.keys), recipe.embed.variants, sum(stream.width for stream in streams)), np.float16)
    for row, key in zip(values, clips.keys, strict=True):
        row[:] = np.fromfile(entries.path(key), np.float16).reshape(row.shape)
    return Features(clips.keys, streams, values, hardware(device) | backend, recipe, provenance=provenance), entries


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
    weights: Weights
    recipe: Recipe
    device: torch.device
    precision: str


@lru_cache(maxsize=1)
def _extractor(key: _ExtractorKey) -> Extractor:
    return Extractor(*key[1:])


def _record(key: _ExtractorKey) -> Provenance:
    with one_thread_per_worker():
        return record_frozen(key.recipe, key.weights, _extractor(key._replace(precision=PROBE_PRECISION)))


def _open_cache(store: Path, key: _ExtractorKey, backend: dict[str, str]) -> tuple[Cache, list[Stream], Provenance]:
    recipe = key.recipe
    # Weights count by their content, whatever they are called and wherever they are kept.
    settings = recipe.model_dump(exclude={"decode": True, "model": {"frozen", "weights"}})
    modules = ["ncd.features.extractor", f"ncd.features.backbones.{recipe.model.backbone}"]
    cache = Cache(store, "embed", modules, [settings, key.weights.checksum, backend])
    # Kept beside the entries, so that a run with nothing new never loads the backbone.
    name = digest(feature_code(recipe), recipe.decode.model_dump(), key.weights.model_dump())
    note = cache.folder / f"provenance-{name}.json"
    record_use(cache.folder, [note.name])
    if not note.exists():
        provenance = _record(key).model_dump()
        write_json(note, {"streams": list(map(asdict, _extractor(key).streams)), "provenance": provenance})
    found = json.loads(note.read_bytes())
    return cache, [Stream(**stream) for stream in found["streams"]], Provenance(**found["provenance"])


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
