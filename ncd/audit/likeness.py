"""How alike two clips are. A static camera makes all its clips look the same, so what changes in them decides."""

import numpy as np

from ncd.audit.thumbnails import SIDE, Thumbnails

SIGNATURE_SIDE = 12
SIGNATURE_WIDTH = 2 * SIGNATURE_SIDE**2
SAME_MOMENT_SECONDS = 0.045
MIN_SHARED_FRAMES = 4
# The frames that are compared must span this much of the shorter clip.
MIN_SHARED_SPAN = 0.5


def signature(clip: Thumbnails) -> np.ndarray:
    """A unit vector of the mean frame and of where it changes. Trimming moves it little."""
    shrink = SIDE // SIGNATURE_SIDE
    frames = clip.levelled()
    parts = []
    for image in (frames.mean(axis=0), frames.std(axis=0)):
        small = image.reshape(SIGNATURE_SIDE, shrink, SIGNATURE_SIDE, shrink).mean(axis=(1, 3)).ravel()
        small -= small.mean()
        parts.append(small / max(float(np.linalg.norm(small)), 1e-6))
    return np.concatenate(parts) / 2**0.5


def likeness(first: Thumbnails, second: Thumbnails) -> float:
    """The correlation of the clips' changes over the moments that both show, at the best shift in time."""
    ours, theirs = first.levelled().astype(np.float64), second.levelled().astype(np.float64)
    across, within_ours, within_theirs = ours @ theirs.T, ours @ ours.T, theirs @ theirs.T
    gaps = first.seconds[:, None] - second.seconds
    closest = (2 * across - within_theirs.diagonal()).argmax(axis=1)
    shifts = np.unique(gaps[np.arange(len(gaps)), closest].round(3))

    # For each shift, which of their frames each of ours meets: [shifts, ours].
    misses = np.abs(gaps - shifts[:, None, None])
    partners, met = misses.argmin(axis=2), misses.min(axis=2) <= SAME_MOMENT_SECONDS
    spans = np.where(met, first.seconds, -np.inf).max(axis=1) - np.where(met, first.seconds, np.inf).min(axis=1)
    shortest = min(np.ptp(first.seconds), np.ptp(second.seconds))
    enough = (met.sum(axis=1) >= min(MIN_SHARED_FRAMES, len(ours), len(theirs))) & (spans >= MIN_SHARED_SPAN * shortest)
    if not enough.any():
        return 0.0
    pairs = np.eye(len(theirs))[partners[enough]] * met[enough, :, None]
    our_uses, their_uses, counts = pairs.sum(axis=2), pairs.sum(axis=1), pairs.sum(axis=(1, 2))

    def still_part(left: np.ndarray, products: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.asarray((left @ products * right).sum(axis=1) / counts)

    shared = (pairs * across).sum(axis=(1, 2)) - still_part(our_uses, across, their_uses)
    our_change = our_uses @ within_ours.diagonal() - still_part(our_uses, within_ours, our_uses)
    their_change = their_uses @ within_theirs.diagonal() - still_part(their_uses, within_theirs, their_uses)
    return float((shared / np.sqrt(np.maximum(our_change * their_change, 1.0))).max())
