"""Turn a take into the frames that each camera sees."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from ncd.datasets.demo.cameras import Camera
from ncd.datasets.demo.geometry import Array, rotate, rotation
from ncd.datasets.demo.place import TEXELS_PER_METRE, YARD_RADIUS
from ncd.datasets.demo.raycast import SAMPLES, Bytes, Image, Integers, cast, paint_solids, paint_yard
from ncd.datasets.demo.solids import Solid
from ncd.datasets.demo.take import Take

SHADOW_REACH = 3.6  # Metres from the yard's middle; no shadow of the figure or a prop goes further.
SHADOW_CELLS = 288
UNIT_CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))


@dataclass(frozen=True)
class _Packed:
    """N solids over T frames: `to_unit` `[T, N, 3, 3]`, `centres` `[T, N, 3]`, `corners` `[T, N, 8, 3]`."""

    kinds: Integers
    tapers: Array
    colours: Array
    patterns: Array
    centres: Array
    to_unit: Array
    corners: Array

    def local_rays(self, origins: Array, directions: Array) -> tuple[Array, Array]:
        """Carry maps `[T or 1, 3, 3]` from (column, row, 1) to world rays into each solid's unit frame."""
        local_origins = self.to_unit @ origins[:, None]
        local_origins[..., 2] -= rotate(self.to_unit, self.centres)
        return local_origins, self.to_unit @ directions[:, None]


def film(take: Take, width: int, height: int) -> Iterator[tuple[str, Bytes]]:
    """Yield each view's name and its RGB frames `[T, height, width, 3]`."""
    frames = len(take.staging.seconds)
    sun = rotation(take.staging.sun_bearing, -take.place.sun_elevation)[:, 0].copy()
    shadows = take.place.sunshine * _shadows(_pack(take.figure + take.props, frames), sun)
    if take.figure_shadow is not None:
        of_props = take.place.sunshine * _shadows(_pack(take.props, 1), sun)
        shadows -= (shadows - of_props) * (1 - take.figure_shadow[:, None, None])
    solids = _pack(take.figure + take.props + take.place.trees, frames)
    exposure = np.diag(take.place.daylight)
    sensor = np.random.default_rng(take.staging.noise_seed)
    for view, camera in take.staging.cameras.items():
        video = np.empty((frames, height, width, 3), np.uint8)
        for frame, image in enumerate(_images(take, camera, solids, sun, shadows, width, height)):
            grain = camera.noise * sensor.standard_normal((height, width), np.float32)
            video[frame] = cv2.add(cv2.transform(image, exposure), cv2.merge([grain] * 3), dtype=cv2.CV_8U)
        yield view, video


def _pack(solids: list[Solid], frames: int) -> _Packed:
    centres = np.stack([np.broadcast_to(solid.centre, (frames, 3)) for solid in solids], axis=1)
    axes = np.stack([np.broadcast_to(solid.axes, (frames, 3, 3)) for solid in solids], axis=1)
    tapers = np.array([solid.taper for solid in solids])
    widest = 1 + np.abs(tapers)[:, None, None] * np.array([1, 1, 0])
    return _Packed(
        kinds=np.array([solid.kind for solid in solids], np.int32),
        tapers=tapers,
        colours=np.array([solid.colour for solid in solids]),
        patterns=np.array([solid.pattern for solid in solids]),
        centres=centres,
        to_unit=np.linalg.inv(axes).astype(np.float64),
        corners=centres[:, :, None] + (UNIT_CORNERS * widest) @ axes.mT,
    )


def _bounds(corners: Array, columns: int, rows: int) -> Integers:
    """Projected corners `[T, N, 8, 2]` to left, top, right and bottom `[T, N, 4]`."""
    edges = np.concatenate([np.floor(corners.min(axis=2)), np.ceil(corners.max(axis=2))], axis=-1)
    return np.ascontiguousarray(edges.clip(0, (columns, rows, columns, rows)), np.int32)


def _shadows(solids: _Packed, sun: Array) -> Image:
    """`[T, SHADOW_CELLS, SHADOW_CELLS]`: 1 where the ground cannot see the sun, with soft edges."""
    cell = 2 * SHADOW_REACH / SHADOW_CELLS
    ground_points = np.array([[cell, 0, -SHADOW_REACH], [0, cell, -SHADOW_REACH], [0, 0, 0]])
    origins, directions = solids.local_rays(ground_points[None], np.outer(sun, (0, 0, 1))[None])
    fallen = solids.corners[..., :2] - solids.corners[..., 2:] * sun[:2] / sun[2]
    bounds = _bounds((fallen + SHADOW_REACH) / cell, SHADOW_CELLS, SHADOW_CELLS)
    nearest = np.empty((SHADOW_CELLS, SHADOW_CELLS), np.int32)
    shadows = np.empty((len(bounds), *nearest.shape), np.float32)
    for frame in range(len(bounds)):
        cast(solids.kinds, solids.tapers, origins[frame], directions[frame], bounds[frame], nearest)
        shadows[frame] = cv2.GaussianBlur((nearest >= 0).astype(np.float32), (5, 5), 0)
    return shadows


def _images(
    take: Take, camera: Camera, solids: _Packed, sun: Array, shadows: Image, width: int, height: int
) -> Iterator[Image]:
    """Yield one reused buffer `[height, width, 3]`, in grey levels, filled with each frame in turn."""
    columns, rows = SAMPLES * width, SAMPLES * height
    eye = camera.position[:, :, None] * np.array([0, 0, 1])
    origins, directions = solids.local_rays(eye, camera.pixel_rays(columns, rows))
    frames, count = solids.centres.shape[:2]
    corners, depths = camera.project(solids.corners.reshape(frames, -1, 3), columns, rows)
    bounds = _bounds(corners.reshape(frames, count, 8, 2), columns, rows)
    bounds[depths.reshape(frames, count, 8).min(axis=2) < 0.1] = 0  # Trees beside or behind the camera.
    place, rays = take.place, camera.pixel_rays(width, height)
    yard = (place.ground, place.wall, YARD_RADIUS, TEXELS_PER_METRE)
    nearest = np.empty((rows, columns), np.int32)
    image = np.empty((height, width, 3), np.float32)
    for frame in range(frames):
        paint_yard(camera.position[frame], rays[frame], *yard, shadows[frame], SHADOW_REACH, image)
        shapes = (solids.kinds, solids.tapers, origins[frame], directions[frame])
        surfaces = (solids.to_unit[frame], solids.colours, solids.patterns)
        distances = cast(*shapes, bounds[frame], nearest)
        paint_solids(*shapes, *surfaces, nearest, distances, sun, place.sunshine, image)
        yield image
