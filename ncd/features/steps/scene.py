"""The empty scene, and the silhouette of whatever differs from it."""

from collections.abc import Sequence

import cv2
import numpy as np

MAX_SAMPLES = 64
# Motion over this share of the picture is surely an actor's. A burnt-in clock's counts for next to nothing.
ACTOR_AREA = 0.01
# A pixel this many thumbnail pixels from all motion is surely not on the actor.
CLEAR_DISTANCE = 48
# What a still picture counts for, beside 1 for one in which the actor moves elsewhere.
STILL_WEIGHT = 0.002
# The most that the earlier footage counts for, so that moved furniture joins the scene after a while.
MAX_CARRIED_WEIGHT = 20
# A pixel starts to belong to the silhouette at this difference in level, and wholly does at twice that.
CONTRASTS = (20, 10)
SQUARE, GAP = np.ones((3, 3), np.uint8), np.ones((9, 9), np.uint8)


class Scene:
    """Each pixel's median over the moments at which something moved elsewhere.

    A plain median would take in a person who lies still for most of the time.
    """

    def __init__(self, thumbnails: Sequence[np.ndarray], moved: Sequence[np.ndarray], before: "Scene | None") -> None:
        chosen = np.unique(np.linspace(0, len(thumbnails) - 1, MAX_SAMPLES).round().astype(int))
        pictures = [thumbnails[number] for number in chosen]
        evidence = np.stack([_clearness(moved[number]) for number in chosen]) * (len(thumbnails) / len(chosen))
        weights = evidence + STILL_WEIGHT
        if before:
            pictures.append(before._background)
            evidence = np.concatenate([evidence, before._evidence[None]])
            weights = np.concatenate([weights, before._evidence[None] + STILL_WEIGHT])
        usual = np.median(pictures[:: 1 + len(pictures) // 16], axis=0)
        self._evidence: np.ndarray = evidence.sum(axis=0).clip(max=MAX_CARRIED_WEIGHT)
        self._set_background(_weighted_median(np.stack([exposed_like(each, usual) for each in pictures]), weights))

    def silhouettes(self, thumbnail: np.ndarray, moved: np.ndarray) -> list[np.ndarray]:
        """Soft masks `[H, W]`: of what clearly differs, and of what differs at all, shadows included.

        Only the parts that touch `moved` count, since a chair that was pushed aside differs from the scene too.
        """
        difference = self._difference(exposed_like(thumbnail, self._background))
        return [_main_parts(np.clip(difference / np.float32(level) - 1, 0, 1), moved) for level in CONTRASTS]

    def follow(self, thumbnail: np.ndarray, moved: np.ndarray) -> None:
        """Take over all of a picture but its silhouette, to keep up with the daylight."""
        actor = cv2.dilate((self.silhouettes(thumbnail, moved)[0] > 0).view(np.uint8), GAP)
        exposed = exposed_like(thumbnail, self._background)
        self._set_background(np.where(actor[..., None], self._background, exposed))

    def _set_background(self, background: np.ndarray) -> None:
        self._background: np.ndarray = background
        # An edge may shift by a pixel, as when a camera trembles.
        self._darkest, self._brightest = cv2.erode(background, SQUARE), cv2.dilate(background, SQUARE)

    def _difference(self, picture: np.ndarray) -> np.ndarray:
        outside = cv2.max(cv2.subtract(picture, self._brightest), cv2.subtract(self._darkest, picture))
        return np.maximum(np.maximum(outside[..., 0], outside[..., 1]), outside[..., 2])


def _clearness(moved: np.ndarray) -> np.ndarray:
    distance = cv2.distanceTransform(1 - moved, cv2.DIST_L2, 3).clip(max=CLEAR_DISTANCE)
    return np.asarray((min(moved.mean() / ACTOR_AREA, 1) * distance / CLEAR_DISTANCE) ** 2, np.float32)


def exposed_like(picture: np.ndarray, other: np.ndarray) -> np.ndarray:
    """With the camera's changes of exposure and white balance undone. Both are grey, or both RGB."""
    ratios = (other[::4, ::4] + np.float32(8)) / (picture[::4, ::4] + np.float32(8))
    ratios = ratios.reshape(len(ratios) * ratios.shape[1], -1)
    return cv2.transform(picture, np.diag(np.partition(ratios, len(ratios) // 2, axis=0)[len(ratios) // 2]))


def _weighted_median(pictures: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Bit by bit, which is several times as fast as sorting."""
    median, half = np.zeros_like(pictures[0]), weights.sum(axis=0)[..., None] / 2
    for bit in range(7, -1, -1):
        trial = median + np.uint8(1 << bit)
        median = np.where(np.einsum("nhwc,nhw->hwc", pictures < trial, weights) < half, trial, median)
    return median


def _main_parts(mask: np.ndarray, moved: np.ndarray) -> np.ndarray:
    """Thin lines go, and each part fades by how much smaller it is than the largest."""
    solid = cv2.morphologyEx((mask > 0.5).view(np.uint8), cv2.MORPH_OPEN, SQUARE)
    count, parts = cv2.connectedComponents(cv2.dilate(solid, GAP))
    parts = parts.astype(np.intp)
    is_touched = np.bincount(parts[moved > 0], minlength=count) > 0
    areas = (is_touched * np.bincount(parts[solid > 0], minlength=count)).astype(np.float32)
    return np.asarray(mask * cv2.dilate(solid, SQUARE) * ((areas / max(areas.max(), 1)) ** 2)[parts])
