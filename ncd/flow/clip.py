"""Flow between the sampled frames of each clip, computed from the source video and not from stored JPEGs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from ncd.errors import NcdError
from ncd.flow import resolve_device, tvl1
from ncd.flow.params import FlowParams
from ncd.flow.settings import Tvl1Settings
from ncd.pipeline.store import Shelf, digest
from ncd.shards.images import encode_flow
from ncd.shards.members import pack
from ncd.video.frames import selected_frames
from ncd.video.process import Segment, VideoError
from ncd.video.sampling import Sampling

CLIPS_PER_PROCESS = 16
PAIRS_AT_ONCE = 64


def flow_dataset(
    segments: Mapping[str, Segment],
    samplings: Mapping[str, Sampling],
    params: FlowParams,
    device: str,
    store: Path,
    folder: Path,
) -> str:
    """Write the flow of each sampled clip to `folder/<key>`, and return the backend that computed it."""
    device = resolve_device(device)
    backend = device.partition(":")[0]
    shelf = Shelf(store, "flow", [__name__], [params.model_dump(), backend])
    items = {f"{key}-{digest(asdict(sampling))}": (key, segments[key], sampling) for key, sampling in samplings.items()}
    failures = shelf.fill(items, partial(flow_clips, params=params, device=device), CLIPS_PER_PROCESS)
    for name, (key, segment, _) in items.items():
        if name in failures:
            raise NcdError(f"{segment.path} could be decoded before but not now: {failures[name]}")
        shelf.export(name, folder / key)
    return backend


def flow_clips(
    clips: Sequence[tuple[str, Segment, Sampling]], params: FlowParams, device: str
) -> list[bytes | VideoError]:
    """Each clip's flow as tar members, or why its frames cannot be read."""
    selections = [(segment, sampling.distinct_numbers()) for _, segment, sampling in clips]
    with selected_frames(selections, params.short_side, grey=True) as decoded:
        return [
            frames if isinstance(frames, VideoError) else flow_members(key, sampling, frames, params, device)
            for (key, _, sampling), frames in zip(clips, decoded, strict=True)
        ]


def flow_members(key: str, sampling: Sampling, frames: np.ndarray, params: FlowParams, device: str) -> bytes:
    """Tar members with the flow between the grey `frames` `[T, H, W]` that have `distinct_numbers()`.

    Flow is in pixels per `sampling.step_seconds`, so it means the same at any frame rate.
    """
    settings = Tvl1Settings(**params.tvl1.model_dump())
    positions = sampling.positions()
    pairs = np.stack([positions[:, :-1].ravel(), positions[:, 1:].ravel()], axis=1)
    gaps_seconds = np.diff(sampling.seconds).ravel()
    files, bounds = {}, []
    for start in range(0, len(pairs), PAIRS_AT_ONCE):
        fields = tvl1(frames[pairs[start : start + PAIRS_AT_ONCE]], device, settings=settings, workers=1)
        for order, field in enumerate(fields[:, 0], start):
            per_step = float(sampling.step_seconds / gaps_seconds[order]) if gaps_seconds[order] else 0.0
            files[f"flow_{order:05d}.jpg"], bound = encode_flow(field * per_step, params.jpeg_quality)
            bounds.append(bound)
    return pack(key, {"flow.json": json.dumps({"bounds": bounds}).encode(), **files})
