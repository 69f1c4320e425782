"""From whole videos, and from a recording's windows, to clips as the pipeline's shards hold them."""

from collections.abc import Generator, Sequence
from pathlib import Path

import cv2
import numpy as np

from ncd.flow.clip import flow_clips, flow_members
from ncd.flow.params import FlowParams
from ncd.video.clip import Clip
from ncd.video.decode import decode_clips, frame_members, stored_sampling
from ncd.video.process import Segment, VideoError
from ncd.video.recording import Recording
from ncd.video.sampling import DecodeParams, sample_snippets
from ncd.video.shots import Frame, timed_frames

KEY = "clip"
# Compression leaves black bars a little above zero.
MAX_BAR_LEVEL = 12
# An upright phone video fills 32% of a 16:9 frame. Anything smaller is a light in a dark scene.
MIN_PICTURE_SHARE = 0.3


class ClipMaker:
    def __init__(self, decode: DecodeParams, flow: FlowParams, flow_device: str) -> None:
        self._decode = decode
        self._flow = flow
        self._flow_device = flow_device

    def from_videos(self, videos: Sequence[Path]) -> list[Clip | VideoError]:
        """The very bytes that the `decode` and `flow` stages give."""
        named = [(str(number), Segment(video)) for number, video in enumerate(videos)]
        frames = dict(zip(named, decode_clips(named, self._decode), strict=True))
        sampled = [(*name, stored_sampling(members)) for name, members in frames.items() if isinstance(members, bytes)]
        flows = iter(flow_clips(sampled, self._flow, self._flow_device))
        clips: list[Clip | VideoError] = []
        for members in frames.values():
            if isinstance(members, VideoError):
                clips.append(members)
            else:
                flow = next(flows)
                clips.append(flow if isinstance(flow, VideoError) else Clip(members + flow))
        return clips

    def stream(self, recording: Recording) -> Generator[Frame, None, None]:
        # Two frames for each step of the sampling are enough, so fast footage costs no more scaling or memory.
        step_seconds = 0 if self._decode.every_frame else self._decode.step_seconds / 2
        return timed_frames(recording, max(self._decode.short_side, self._flow.short_side), step_seconds)

    def from_frames(self, frames: Sequence[Frame], trim_bars: bool) -> Clip:
        sampling = sample_snippets(np.array([frame.start_seconds for frame in frames]), self._decode)
        rgb = [frames[number].rgb for number in sampling.distinct_numbers()]
        grey = [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in rgb]
        box = picture_box(np.stack(grey)) if trim_bars else (slice(None), slice(None))
        small_rgb = np.stack([_shrunk(image[box], self._decode.short_side) for image in rgb])
        small_grey = np.stack([_shrunk(image[box], self._flow.short_side) for image in grey])
        return Clip(
            frame_members(KEY, sampling, small_rgb, self._decode.jpeg_quality)
            + flow_members(KEY, sampling, small_grey, self._flow, self._flow_device)
        )


def picture_box(grey: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns of `[T, H, W]` that lie between black bars on opposite sides."""
    lit = grey.max(axis=0) > MAX_BAR_LEVEL
    return _between_bars(lit.any(axis=1)), _between_bars(lit.any(axis=0))


def _between_bars(lit: np.ndarray) -> slice:
    bar = int(min(lit.argmax(), lit[::-1].argmax()))
    return slice(bar, len(lit) - bar) if len(lit) - 2 * bar >= MIN_PICTURE_SHARE * len(lit) else slice(None)


def _shrunk(image: np.ndarray, short_side: int) -> np.ndarray:
    factor = short_side / min(image.shape[:2])
    if factor >= 1:
        return image
    size = round(image.shape[1] * factor), round(image.shape[0] * factor)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
