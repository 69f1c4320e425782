"""The three cameras. They are aimed at the middle of the yard and know nothing of the action."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ncd.datasets.demo.geometry import Array, rotation, vector, wander


@dataclass(frozen=True)
class Camera:
    """A pinhole at `position` `[T, 3]` that looks along the first column of `turn` `[T, 3, 3]`.

    `zoom` is the focal length in heights of a 4:3 frame, and `noise` the sensor's, in grey levels.
    """

    position: Array
    turn: Array
    zoom: float
    noise: float

    def pixel_rays(self, width: int, height: int) -> Array:
        """`[T, 3, 3]` that takes (column, row, 1) to a ray of depth 1. The frame's corner is (0, 0)."""
        focal = self.zoom * min(height, 0.75 * width)
        return self.turn @ (np.array([[0, 0, focal], [-1, 0, width / 2], [0, -1, height / 2]]) / focal)

    def project(self, points: Array, width: int, height: int) -> tuple[Array, Array]:
        """World points `[T, N, 3]` to (column, row) `[T, N, 2]` and depth `[T, N]`."""
        seen = (points - self.position[:, None]) @ np.linalg.inv(self.pixel_rays(width, height)).mT
        return seen[..., :2] / np.maximum(seen[..., 2:], 1e-6), seen[..., 2]


def draw_cameras(random: Generator, seconds: Array, lane: Array) -> dict[str, Camera]:
    """`seconds` `[T]` is 0 in mid-clip. `lane` `[3]` is the direction that a walker would take."""

    def stand(bearing: float, distance: float, height: float) -> Array:
        return vector(distance * np.cos(bearing), distance * np.sin(bearing), np.full_like(seconds, height))

    def drift(size: float, hertz: float) -> Array:
        return vector(*(wander(random, seconds, size, hertz) for _ in range(3)))

    bearing = random.uniform(0, 2 * np.pi)
    wide = stand(bearing, random.uniform(4.9, 5.4), random.uniform(1.3, 1.7))

    bearing += random.choice((-1, 1)) * random.uniform(0.9, 2.2)
    handheld = stand(bearing, random.uniform(4.3, 4.5), random.uniform(1.35, 1.6)) + drift(0.08, 0.4)
    # Moving cameras pan along the lane in every take. Tracking the figure itself would let the background's
    # motion tell who walks.
    followed = vector(0, 0, 0.78) + random.uniform(0.15, 0.3) * seconds[:, None] * lane + drift(0.06, 0.4)
    shake = rotation(*(drift(0.008, 2.2) + drift(0.01, 0.7)).T)

    overhead = stand(random.uniform(0, 2 * np.pi), random.uniform(2.4, 3.0), random.uniform(4.3, 4.7))
    overhead += seconds[:, None] * random.uniform(-0.2, 0.2, 3) * (1, 1, 0.4) + drift(0.04, 0.5)
    watched = vector(0, 0, 0.7) + random.uniform(0.15, 0.3) * seconds[:, None] * lane + drift(0.08, 0.25)

    return {
        "wide": Camera(wide, _looking(wide, vector(0, 0, 0.8)), 1.42, random.uniform(1, 2.5)),
        "handheld": Camera(handheld, _looking(handheld, followed) @ shake, 1.44, random.uniform(1.5, 3)),
        "overhead": Camera(overhead, _looking(overhead, watched), 1.38, random.uniform(1.5, 3)),
    }


def fixed_camera(camera: Camera, frames: int) -> Camera:
    """The camera held still where it starts, and aimed at the yard's middle."""
    position = np.tile(camera.position[0], (frames, 1))
    return replace(camera, position=position, turn=_looking(position, vector(0, 0, 0.8)))


def _looking(position: Array, target: Array) -> Array:
    x, y, z = (target - position).T
    return rotation(np.arctan2(y, x), np.arctan2(-z, np.hypot(x, y)))
