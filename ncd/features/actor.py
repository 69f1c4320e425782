"""Where the actor is, from what moves."""

from dataclasses import dataclass

import cv2
import numpy as np

from ncd.features.framing import Framing, grey_image
from ncd.video.clip import Clip

MAX_FLOW_FIELDS = 32
MOTION_QUANTILES = (0.03, 0.97)
# In grey levels between two frames: below the first, flow counts for nothing, and from the second in full.
NOISE_LEVELS, CLEAR_LEVELS = 3, 15
# Above 1, the fast parts outweigh a wide, faint drift.
ENERGY_POWER = 1.5


@dataclass(frozen=True)
class Movement:
    """Flow fields from all through a clip."""

    flow: np.ndarray  # float32 [T, 2, H, W], less each field's median, which is the camera's motion
    frames: list[np.ndarray]  # the RGB frame at which each field starts
    energy: np.ndarray  # [H, W]: how much moves where

    @classmethod
    def of(cls, clip: Clip) -> "Movement":
        """TV-L1 makes up flow on a plain wall, so only that counts under which the picture really changes."""
        positions = Framing().positions(clip.flow_count, MAX_FLOW_FIELDS)
        flow = steadied_flow(clip, positions)
        # Each snippet has one frame more than it has fields.
        starts = np.add(positions, np.floor_divide(positions, clip.flow_count // len(clip.sampling.numbers)))
        frames = {at: clip.frame(at) for at in np.union1d(starts, starts + 1)}
        small = {at: grey_image(frame, flow.shape[:1:-1]) for at, frame in frames.items()}
        change = np.stack([np.subtract(small[at + 1], small[at], dtype=np.float32) for at in starts])
        evidence = ((np.abs(_less_median(change)) - NOISE_LEVELS) / (CLEAR_LEVELS - NOISE_LEVELS)).clip(0, 1)
        excess = _less_median(np.sqrt(np.square(flow).sum(axis=1))).clip(min=0)
        energy = cv2.blur((excess * evidence).mean(axis=0), (3, 3)).clip(min=0) ** ENERGY_POWER
        return cls(flow, [frames[at] for at in starts], energy)


def steadied_flow(clip: Clip, positions: list[int]) -> np.ndarray:
    return _less_median(np.stack([clip.flow(position) for position in positions]))


def actor_box(energy: np.ndarray, margin: float, least_share: float) -> Framing:
    """A square around most of the `energy`: `margin` times its extent, or that share of the short side if more."""
    energy = energy.astype(np.float64) + 1e-9
    spans = np.array([_central_span(energy.sum(axis=1)), _central_span(energy.sum(axis=0))])
    frame = np.array(energy.shape)
    size = np.minimum(max(margin * np.diff(spans).max(), least_share * frame.min()), frame)
    corner = (spans.mean(axis=1) - size / 2).clip(0, frame - size)
    return Framing(*(corner / frame).tolist(), *(size / frame).tolist())


def _less_median(images: np.ndarray) -> np.ndarray:
    return np.asarray(images - np.median(images[..., ::4, ::4], axis=(-2, -1), keepdims=True))


def _central_span(profile: np.ndarray) -> tuple[int, int]:
    first, last = np.searchsorted(np.cumsum(profile) / profile.sum(), MOTION_QUANTILES)
    return int(first), int(last) + 1
