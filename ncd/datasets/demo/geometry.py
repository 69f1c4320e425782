"""Vectors and rotations, batched over time. Lengths are in metres, angles in radians, and z is up."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]


def vector(x: ArrayLike, y: ArrayLike, z: ArrayLike) -> Array:
    """Stack scalars or `[T]` series into `[3]` or `[T, 3]`."""
    return np.stack(np.broadcast_arrays(x, y, z), axis=-1).astype(np.float64)


def length(vectors: Array) -> Array:
    """`[..., 3]` to `[..., 1]`."""
    return np.linalg.norm(vectors, axis=-1, keepdims=True)


def unit(vectors: Array) -> Array:
    return vectors / length(vectors)


def rotation(yaw: ArrayLike = 0.0, pitch: ArrayLike = 0.0, roll: ArrayLike = 0.0) -> Array:
    """`[..., 3, 3]`, with columns forward, left and up. Yaw turns left, pitch leans forward, roll right."""
    angles = np.array(np.broadcast_arrays(yaw, pitch, roll))
    (cos_yaw, cos_pitch, cos_roll), (sin_yaw, sin_pitch, sin_roll) = np.cos(angles), np.sin(angles)
    forward = vector(cos_yaw * cos_pitch, sin_yaw * cos_pitch, -sin_pitch)
    level_left = vector(-sin_yaw, cos_yaw, 0)
    level_up = vector(cos_yaw * sin_pitch, sin_yaw * sin_pitch, cos_pitch)
    left = level_left * cos_roll[..., None] + level_up * sin_roll[..., None]
    up = level_up * cos_roll[..., None] - level_left * sin_roll[..., None]
    return np.stack([forward, left, up], axis=-1)


def pointing(along: Array) -> Array:
    """A rotation `[..., 3, 3]` that takes z to the unit vectors `along`."""
    # An oblique reference, because limbs often lie exactly along an axis.
    across = unit(np.cross(along, (0.43, 0.87, 0.24)))
    return np.stack([across, np.cross(along, across), along], axis=-1)


def rotate(turn: Array, vectors: ArrayLike) -> Array:
    """Apply `[..., 3, 3]` to `[..., 3]`."""
    return (turn @ np.asarray(vectors, dtype=np.float64)[..., None])[..., 0]


def ease(progress: Array) -> Array:
    """Rise from 0 to 1 as `progress` does, starting and stopping gently."""
    return 0.5 - 0.5 * np.cos(np.pi * np.clip(progress, 0, 1))


def wander(random: np.random.Generator, seconds: Array, size: float, hertz: float = 0.35) -> Array:
    """Smooth random motion `[T]` within ±`size`, at frequencies around `hertz`."""
    cycles = hertz * random.uniform(0.5, 1.6, 3) * seconds[:, None] + random.random(3)
    return size * np.sin(2 * np.pi * cycles).mean(axis=1)
