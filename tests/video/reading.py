"""Clips read the way the pipeline reads them."""

from pathlib import Path
from typing import Any

import numpy as np

from ncd.core.hashes import content_hashes
from ncd.video.clip import decode_frame, unpack
from ncd.video.decode import decode_clips
from ncd.video.media import Media
from ncd.video.process import Segment, VideoError
from ncd.video.sampling import DecodeParams


def decode_params(**changes: Any) -> DecodeParams:
    values = {"snippets": 2, "snippet_frames": 3, "step_seconds": 0.08, "every_frame": False}
    return DecodeParams(**values | {"short_side": 48, "jpeg_quality": 98, "max_bad_share": 0.0} | changes)


def frames_of(members: bytes | VideoError) -> np.ndarray:
    assert isinstance(members, bytes), members
    return np.stack([decode_frame(file) for name, file in unpack(members).items() if name.endswith(".jpg")])


def decode_all(clips: list[Path] | list[Segment], **changes: Any) -> list[bytes | VideoError]:
    """Every frame of each clip, unless `changes` say otherwise, from one batch."""
    segments = [Segment(clip) if isinstance(clip, Path) else clip for clip in clips]
    keyed = [(f"key{number}", segment) for number, segment in enumerate(segments)]
    return decode_clips(keyed, decode_params(**{"every_frame": True} | changes))


def scanned(root: Path, *names: str) -> list[Media]:
    hashes = content_hashes(root, names, root / "store")
    return [Media(hashes[name], name, None, None, "") for name in names]
