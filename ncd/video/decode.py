"""From videos to sampled frames, clip by clip through the store."""

import json
import logging
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ncd.core.hashes import no_content_hash
from ncd.core.store import Cache, Entries
from ncd.errors import NcdError, TransientError, printable
from ncd.video.clip import Clip, encode_frame, pack
from ncd.video.frames import Frames, sampled_frames
from ncd.video.media import Media, damage_text
from ncd.video.process import Segment, VideoError
from ncd.video.sampling import DecodeParams, Sampling, sample_snippets
from ncd.video.timeline import IN_A_HOLE, frame_times

logger = logging.getLogger(__name__)

# Starting ffmpeg costs as much as decoding six short clips.
CLIPS_PER_PROCESS = 32


def segments_by_key(root: Path, clips: Sequence[Media]) -> dict[str, Segment]:
    return {clip.key: Segment(root / clip.path, clip.start_seconds, clip.end_seconds) for clip in clips}


def decode_dataset(
    root: Path, clips: Sequence[Media], params: DecodeParams, store: Path
) -> tuple[Entries, dict[str, Sampling], dict[str, NcdError]]:
    """By key: each readable clip's frames in the store and their sampling, and the other clips' errors."""
    cache = Cache(store, "decode", [__name__], params.model_dump(exclude={"max_bad_share"}))
    items = {key: (key, segment) for key, segment in segments_by_key(root, clips).items()}
    sources = {clip.key: clip.source(root) for clip in clips}
    failures = cache.fill(items, partial(decode_clips, params=params), CLIPS_PER_PROCESS, sources)
    frames = Entries(cache, {key: key for key in items if key not in failures})
    samplings = {key: stored_sampling(frames.path(key).read_bytes()) for key in frames.names}
    for clip in clips:
        if sampling := samplings.get(clip.key):
            if damage := damage_text(sampling.holes, sampling.is_cut):
                logger.warning("%s: %s", printable(clip.path), damage)
        elif sources[clip.key].content_hash == no_content_hash(clip.path):
            # The scan could not read it either. Once it can, the clip gets a new key, which reruns the decoding.
            failures[clip.key] = VideoError(str(failures[clip.key]))
    return frames, samplings, failures


def refuse_many_bad_clips(clips: Sequence[Media], failures: Mapping[str, NcdError], params: DecodeParams) -> None:
    """Name each bad clip, and raise if they are too many. One is allowed in however small a dataset."""
    lines = [f"{_name(clip)}: {failures[clip.key]}" for clip in clips if clip.key in failures]
    for line in lines:
        logger.warning("skipped %s", printable(line))
    # One hole can take many windows of a recording that is otherwise sound.
    bad = lines if len(lines) == len(clips) else [line for line in lines if not line.endswith(IN_A_HOLE)]
    allowed = max(params.max_bad_share * len(clips), 1) if params.max_bad_share else 0
    if len(bad) > allowed or 0 < len(bad) == len(clips):
        raise NcdError(
            f"{len(bad)} of {len(clips)} clips cannot be read, over the {params.max_bad_share:.0%} that "
            f"decode.max_bad_share allows; the first is {bad[0]}"
        )


def _name(clip: Media) -> str:
    if not clip.start_seconds and clip.end_seconds is None:
        return clip.path
    end = f"to {clip.end_seconds:g} s" if clip.end_seconds else "s on"
    return f"{clip.path} from {clip.start_seconds or 0:g} {end}"


def stored_sampling(members: bytes) -> Sampling:
    return Clip(members).sampling


def decode_clips(
    clips: Sequence[tuple[str, Segment]], params: DecodeParams, by_decoding: bool = False
) -> list[bytes | VideoError]:
    """Each clip's sampled frames as tar members, or why it cannot be read."""
    results: dict[str, bytes | VideoError] = {}
    readable = []
    for (key, segment), timing in zip(clips, frame_times([s for _, s in clips], by_decoding), strict=True):
        if isinstance(timing, VideoError):
            results[key] = timing
        else:
            readable.append((key, segment, sample_snippets(timing, params)))
    with sampled_frames([clip[1:] for clip in readable], params.short_side, grey=False) as decoded:
        for (key, segment, sampling), frames in zip(readable, decoded, strict=True):
            if isinstance(frames, Frames) and (by_decoding or not frames.had_errors):
                results[key] = frame_members(key, sampling, frames, params.jpeg_quality)
            elif isinstance(frames, VideoError) and (by_decoding or isinstance(frames, TransientError)):
                results[key] = frames
            else:
                # Some packets gave no frame, so the frames are counted again.
                (results[key],) = decode_clips([(key, segment)], params, by_decoding=True)
    return [results[key] for key, _ in clips]


def frame_members(key: str, sampling: Sampling, frames: Iterable[np.ndarray], jpeg_quality: int) -> bytes:
    """Tar members for the RGB `frames` `[H, W, 3]` that have `sampling.distinct_numbers()`."""
    images = [encode_frame(frame, jpeg_quality) for frame in frames]
    files = {f"frame_{order:05d}.jpg": images[at] for order, at in enumerate(sampling.positions().flat)}
    return pack(key, {"frames.json": json.dumps(sampling.plain()).encode(), **files})
