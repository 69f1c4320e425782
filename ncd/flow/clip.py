"""Flow between the sampled frames of each clip, computed from the source video and not from stored JPEGs."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ncd.core.files import digest
from ncd.core.parallel import raise_if_cancelled
from ncd.core.store import Cache, Entries
from ncd.errors import NcdError
from ncd.flow import resolve_device, tvl1
from ncd.flow.params import FlowParams
from ncd.video.clip import encode_flow, pack
from ncd.video.decode import CLIPS_PER_PROCESS, segments_by_key
from ncd.video.frames import Frames, sampled_frames
from ncd.video.media import Media
from ncd.video.process import Segment, VideoError
from ncd.video.sampling import Sampling

PAIRS_AT_ONCE = 64


def flow_dataset(
    root: Path, clips: Sequence[Media], samplings: Mapping[str, Sampling], params: FlowParams, device: str, store: Path
) -> tuple[Entries, str]:
    """The flow of each clip that has a sampling, in the store, and the backend that computed it."""
    device = resolve_device(device)
    backend = device.partition(":")[0]
    cache = Cache(store, "flow", [__name__], [params.model_dump(), backend])
    names = {key: f"{key}-{digest(sampling.plain())}" for key, sampling in samplings.items()}
    segments = segments_by_key(root, clips)
    items = {name: (key, segments[key], samplings[key]) for key, name in names.items()}
    sources = {names[clip.key]: clip.source(root) for clip in clips if clip.key in names}
    failures = cache.fill(items, partial(flow_clips, params=params, device=device), CLIPS_PER_PROCESS, sources)
    for name, error in failures.items():
        raise NcdError(f"{sources[name].path} could be decoded before but not now: {error}")
    return Entries(cache, names), backend


def flow_clips(
    clips: Sequence[tuple[str, Segment, Sampling]], params: FlowParams, device: str
) -> list[bytes | VideoError]:
    """Each clip's flow as tar members, or why its frames cannot be read."""
    with sampled_frames([clip[1:] for clip in clips], params.short_side, grey=True) as decoded:
        return [
            frames if isinstance(frames, VideoError) else flow_members(key, sampling, frames, params, device)
            for (key, _, sampling), frames in zip(clips, decoded, strict=True)
        ]


def flow_members(key: str, sampling: Sampling, frames: Frames | np.ndarray, params: FlowParams, device: str) -> bytes:
    """Tar members with the flow between the grey `frames` `[T, H, W]` that have `distinct_numbers()`.

    Flow is in pixels per `sampling.step_seconds`, so it means the same at any frame rate.
    """
    positions = sampling.positions()
    pairs = np.stack([positions[:, :-1].ravel(), positions[:, 1:].ravel()], axis=1)
    gaps_seconds = np.diff(sampling.seconds).ravel()
    files, bounds = {}, []
    for start in range(0, len(pairs), PAIRS_AT_ONCE):
        raise_if_cancelled()
        images = np.array([(frames[first], frames[second]) for first, second in pairs[start : start + PAIRS_AT_ONCE]])
        fields = tvl1(images, device, settings=params.tvl1, workers=1)
        for order, field in enumerate(fields[:, 0], start):
            per_step = float(sampling.step_seconds / gaps_seconds[order]) if gaps_seconds[order] else 0.0
            files[f"flow_{order:05d}.jpg"], bound = encode_flow(field * per_step, params.jpeg_quality)
            bounds.append(bound)
    return pack(key, {"flow.json": json.dumps({"bounds": bounds}).encode(), **files})
