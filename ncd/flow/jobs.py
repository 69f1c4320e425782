"""The unit in which frame pairs go to a device."""

from typing import NamedTuple

import numpy as np

# Enough work to hide the cost of a call, and little enough to share evenly between cores.
SMALL_JOB_PIXELS = 50_000
# For jobs that a GPU joins into batches, or that one core takes alone. Their flow is 8 MB.
LARGE_JOB_PIXELS = 1_000_000


class Job(NamedTuple):
    frames: np.ndarray  # uint8 [N, H, W]
    pairs: np.ndarray  # [P, 2]: the places in `frames` of each pair's first and second


def pairs_per_job(frame_pixels: int, is_large: bool) -> int:
    return max(1, (LARGE_JOB_PIXELS if is_large else SMALL_JOB_PIXELS) // frame_pixels)


def used_frames(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The frames that the `pairs` name, and the pairs as places among those."""
    used, places = np.unique(pairs, return_inverse=True)
    return used, places.reshape(-1, 2)
