"""From videos to sampled frames, clip by clip through the store."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from ncd.datasets.media import Media
from ncd.errors import NcdError
from ncd.pipeline.store import Shelf
from ncd.shards.images import encode_frame
from ncd.shards.members import pack, unpack
from ncd.video.frames import selected_frames
from ncd.video.params import DecodeParams
from ncd.video.process import Segment, VideoError
from ncd.video.sampling import Sampling, sample_snippets
from ncd.video.timeline import frame_times

CLIPS_PER_PROCESS = 16


def segments_by_key(root: Path, clips: Sequence[Media]) -> dict[str, Segment]:
    return {clip.key: Segment(root / clip.path, clip.start_seconds, clip.end_seconds) for clip in clips}


def decode_dataset(
    root: Path, clips: Sequence[Media], params: DecodeParams, store: Path, folder: Path
) -> tuple[dict[str, Sampling], dict[str, str]]:
    """Write each clip's frames to `folder/<key>`. Return the samplings by key, and the bad clips' reasons."""
    shelf = Shelf(store, "decode", [__name__], params.model_dump(exclude={"max_bad_share"}))
    items = {key: (key, segment) for key, segment in segments_by_key(root, clips).items()}
    failures = shelf.fill(items, partial(decode_clips, params=params), CLIPS_PER_PROCESS)
    bad = [f"{clip.path}: {failures[clip.key]}" for clip in clips if clip.key in failures]
    for line in bad:
        print(f"skipped {line}")
    if len(bad) > params.max_bad_share * len(clips) or len(bad) == len(clips):
        raise NcdError(
            f"{len(bad)} of {len(clips)} clips cannot be read, over the {params.max_bad_share:.0%} that "
            f"decode.max_bad_share allows; the first is {bad[0]}"
        )
    samplings = {}
    for key in items:
        if key not in failures:
            shelf.export(key, folder / key)
            samplings[key] = stored_sampling((folder / key).read_bytes())
    return samplings, {key: str(error) for key, error in failures.items()}


def stored_sampling(members: bytes) -> Sampling:
    return Sampling(**json.loads(bytes(unpack(members)["frames.json"])))


def decode_clips(
    clips: Sequence[tuple[str, Segment]], params: DecodeParams, by_decoding: bool = False
) -> list[bytes | VideoError]:
    """Each clip's sampled frames as tar members, or why it cannot be read."""
    results: dict[str, bytes | VideoError] = {}
    readable = []
    for (key, segment), times in zip(clips, frame_times([s for _, s in clips], by_decoding), strict=True):
        if isinstance(times, VideoError):
            results[key] = times
        else:
            readable.append((key, segment, sample_snippets(times, params)))
    selections = [(segment, sampling.distinct_numbers()) for _, segment, sampling in readable]
    with selected_frames(selections, params.short_side, grey=False) as decoded:
        for (key, segment, sampling), frames in zip(readable, decoded, strict=True):
            if not isinstance(frames, VideoError):
                results[key] = frame_members(key, sampling, frames, params.jpeg_quality)
            elif by_decoding:
                results[key] = frames
            else:
                (results[key],) = decode_clips([(key, segment)], params, by_decoding=True)
    return [results[key] for key, _ in clips]


def frame_members(key: str, sampling: Sampling, frames: np.ndarray, jpeg_quality: int) -> bytes:
    """Tar members for the RGB `frames` `[T, H, W, 3]` that have `sampling.distinct_numbers()`."""
    images = [encode_frame(frame, jpeg_quality) for frame in frames]
    files = {f"frame_{order:05d}.jpg": images[at] for order, at in enumerate(sampling.positions().flat)}
    return pack(key, {"frames.json": json.dumps(asdict(sampling)).encode(), **files})
