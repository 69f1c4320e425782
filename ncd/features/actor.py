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
# So that the fast parts outweigh specks and a wide, faint drift: a share of the top speed, and a power of the rest.
SPECK_SHARE, ENERGY_POWER = 0.05, 1.5
# Speeds up to this many times a field's median are what the camera's model leaves over.
RESIDUAL_RATIO = 3
# Flow is least sure at the frame's edge. It counts from the first of these shares inwards, in full from the second.
EDGE_SHARES = (0.03, 0.12)
CAMERA_FITTING_ROUNDS, CAMERA_FITTING_STEP = 4, 6
# The least side of a box, as a share of the frame's short side, against the fastest place's mean speed, in short sides
# a step. Where only a head or a foot stirs, the actor is far larger than what moves.
FAINT_SPEEDS, LEAST_SHARES = (0.00005, 0.0003), (0.65, 0.3)


@dataclass(frozen=True)
class Movement:
    """Flow fields from all through a clip."""

    flow: np.ndarray  # float32 [T, 2, H, W], less each field's median, which is the camera's motion
    frames: list[np.ndarray]  # the RGB frame at which each field starts
    speed: np.ndarray  # [H, W]: the mean speed at each place, in pixels a step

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
        speeds = np.sqrt(np.square(_less_camera(flow)).sum(axis=1))
        excess = (speeds - RESIDUAL_RATIO * _median(speeds)).clip(min=0)
        speed = cv2.blur((excess * evidence).mean(axis=0), (3, 3)).clip(min=0)
        return cls(flow, [frames[at] for at in starts], speed * np.outer(*map(_taper, speed.shape)))

    def box(self, margin: float, widening: float) -> Framing:
        """As `actor_box`, whose least share is widened by this much."""
        least_share = np.interp(self.speed.max() / min(self.speed.shape), FAINT_SPEEDS, LEAST_SHARES)
        energy = (self.speed - SPECK_SHARE * self.speed.max()).clip(min=0) ** ENERGY_POWER
        return actor_box(energy, margin, float(least_share) + widening)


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


def _less_camera(flow: np.ndarray) -> np.ndarray:
    """Without the affine motion that most of each field shares, as from a camera that rolls or zooms."""
    down, across = np.meshgrid(*(np.linspace(-1, 1, side) for side in flow.shape[2:]), indexing="ij")
    terms = np.stack([np.ones_like(down), down, across], dtype=np.float32)
    sample = np.s_[..., ::CAMERA_FITTING_STEP, ::CAMERA_FITTING_STEP]
    basis, targets = terms[sample].reshape(3, -1), flow[sample].reshape(len(flow), 2, -1)
    residuals = targets
    for _ in range(CAMERA_FITTING_ROUNDS):
        errors = np.square(residuals).sum(axis=1, keepdims=True)
        weighted = basis / np.square(1 + errors / (2 * np.median(errors, axis=2, keepdims=True) + 1e-4))
        camera = np.linalg.solve(weighted @ basis.T + 1e-3 * np.eye(3, dtype=np.float32), weighted @ targets.mT).mT
        residuals = targets - camera @ basis
    return np.asarray(flow - (camera @ terms.reshape(3, -1)).reshape(flow.shape))


def _taper(length: int) -> np.ndarray:
    places = (np.arange(length) + 0.5) / length
    return np.asarray(np.interp(np.minimum(places, 1 - places), EDGE_SHARES, (0, 1)))


def _less_median(images: np.ndarray) -> np.ndarray:
    return np.asarray(images - _median(images))


def _median(images: np.ndarray) -> np.ndarray:
    return np.asarray(np.median(images[..., ::4, ::4], axis=(-2, -1), keepdims=True))


def _central_span(profile: np.ndarray) -> tuple[int, int]:
    first, last = np.searchsorted(np.cumsum(profile) / profile.sum(), MOTION_QUANTILES)
    return int(first), int(last) + 1
