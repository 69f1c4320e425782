"""From whole videos, and from a recording's windows, to clips as the pipeline's shards hold them."""

import sys
from bisect import bisect_right
from collections.abc import Generator, Sequence
from contextlib import closing
from itertools import chain, pairwise
from pathlib import Path

import cv2
import numpy as np

from ncd.flow.clip import flow_clips, flow_members
from ncd.flow.params import FlowParams
from ncd.prediction.windows import Frame
from ncd.video.clip import Clip
from ncd.video.decode import decode_clips, frame_members, stored_sampling
from ncd.video.frames import scale_filter
from ncd.video.process import Segment, VideoError
from ncd.video.recording import Recording
from ncd.video.sampling import DecodeParams, sample_snippets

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
        """A recording's frames, made small. Each lasts until the next, unless a pause or a hole comes first."""
        timing = recording.timing
        # Two frames for each step of the sampling are enough, so fast footage costs no more scaling or memory.
        frame_seconds = float(np.mean(timing.ends - timing.seconds))
        surplus = self._decode.step_seconds / 2 / frame_seconds if frame_seconds else 0
        stride = 1 if self._decode.every_frame else max(int(surplus), 1)
        filters = [scale_filter(max(self._decode.short_side, self._flow.short_side))]
        with closing(recording.frames(filters, stride)) as images:
            # A frame waits for the next, which may show that the timing has a hole after it.
            previous = -1
            for (number, rgb), (following, _) in pairwise(chain(images, [(sys.maxsize, np.empty(0))])):
                timing = recording.timing
                stretch = timing.stretches[bisect_right(timing.stretches, number, key=lambda frames: frames.start) - 1]
                first = number if previous in stretch else stretch.start
                last = min(max(following, number + 1), stretch.stop) - 1
                yield Frame(float(timing.seconds[first]), float(timing.ends[last]), rgb)
                previous = number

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
