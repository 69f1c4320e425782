"""The size and the form of a soft mask."""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

# A mask that covers this share of the picture counts half, so that every measure fades to zero with it.
HALF_WEIGHT_AREA = 0.003
BORDER = 0.1


class Outline(NamedTuple):
    """Lengths are shares of the picture's short side."""

    shape: np.ndarray  # size, length, width, elongation, compactness, the share at the border, distance from it
    upright: float  # from -1 for a horizontal line to 1 for a vertical one
    centre: complex


def outline(mask: np.ndarray) -> Outline:
    moments, side = cv2.moments(mask), min(mask.shape)
    area = moments["m00"] / mask.size
    total = (area + HALF_WEIGHT_AREA) * mask.size
    across, down, slant = (moments[name] / total / side**2 for name in ("mu20", "mu02", "mu11"))
    mean, difference = (across + down) / 2, math.hypot((across - down) / 2, slant)
    length, width = math.sqrt(max(mean + difference, 0)), math.sqrt(max(mean - difference, 0))
    at_border, depth = _border_maps(*mask.shape) @ mask.ravel() / total
    elongation, compactness = (length - width) / (length + width + 0.02), area / (12 * length * width + 0.01)
    rows, columns = mask.shape
    centre = complex(moments["m10"] - moments["m00"] * columns / 2, moments["m01"] - moments["m00"] * rows / 2)
    return Outline(
        np.array([math.sqrt(area), length, width, elongation, compactness, at_border, depth]),
        (down - across) / (down + across + 1e-3),
        centre / total / side,
    )


@cache
def _border_maps(rows: int, columns: int) -> np.ndarray:
    down, across = (np.minimum(np.arange(count), np.arange(count)[::-1]) + 0.5 for count in (rows, columns))
    depth = np.minimum.outer(down, across).ravel() / min(rows, columns)
    return np.stack([depth < BORDER, depth]).astype(np.float32)
