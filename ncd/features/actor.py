"""Finding the actor by what moves against the background."""

import numpy as np

from ncd.shards.framing import Framing
from ncd.shards.reader import Clip

MAX_FLOW_FIELDS = 32
MOTION_QUANTILES = (0.03, 0.97)
MIN_BOX_SHARE_OF_SHORT_SIDE = 0.55


def actor_flow(clip: Clip) -> np.ndarray:
    """float32 `[T, 2, H, W]`: flow across the clip, less each field's median, which is the camera's motion."""
    positions = Framing().positions(clip.flow_count, min(clip.flow_count, MAX_FLOW_FIELDS))
    flow = np.stack([clip.flow(position) for position in positions])
    flow -= np.median(flow[:, :, ::4, ::4], axis=(2, 3), keepdims=True)
    return flow


def actor_box(flow: np.ndarray, margin: float) -> Framing:
    """A square around most of the motion in `flow`, `margin` times its extent, cut to the frame."""
    speed = np.sqrt(np.square(flow).sum(axis=1)).mean(axis=0)
    energy = np.square(np.maximum(speed - np.median(speed), 0), dtype=np.float64) + 1e-9
    spans = np.array([_central_span(energy.sum(axis=1)), _central_span(energy.sum(axis=0))])
    frame = np.array(speed.shape)
    side = max(margin * np.diff(spans).max(), MIN_BOX_SHARE_OF_SHORT_SIDE * frame.min())
    size = np.minimum(side, frame)
    corner = (spans.mean(axis=1) - size / 2).clip(0, frame - size)
    return Framing(*(corner / frame).tolist(), *(size / frame).tolist())


def _central_span(profile: np.ndarray) -> tuple[int, int]:
    first, last = np.searchsorted(np.cumsum(profile) / profile.sum(), MOTION_QUANTILES)
    return int(first), int(last) + 1
