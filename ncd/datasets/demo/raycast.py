"""The compiled ray caster. It works on one frame at a time, outside the interpreter's lock.

Small vectors are tuples, which numba keeps in registers.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ncd.datasets.demo.geometry import Array
from ncd.datasets.demo.solids import BALL, BLOCK

SAMPLES = 2  # Along each side of a pixel, for solids. The yard is smoothed by its blur levels instead.
MISS = 1e9

Triple = tuple[float, float, float]
Integers = NDArray[np.int32]
Bytes = NDArray[np.uint8]
Image = NDArray[np.float32]

compiled = njit(nogil=True, fastmath=True, error_model="numpy", cache=True)


@compiled
def _times(matrix: Array, x: float, y: float, z: float) -> Triple:
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z,
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z,
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z,
    )


@compiled
def _distance(kind: int, taper: float, origin: Triple, direction: Triple) -> float:
    """How many times `direction` leads from `origin` into the unit shape, or `MISS`."""
    (x, y, z), (dx, dy, dz) = origin, direction
    if kind == BLOCK:
        enter, leave = -MISS, MISS
        for axis in range(3):
            inverse = 1 / (direction[axis] if abs(direction[axis]) > 1e-9 else 1e-9)
            enter = max(enter, -origin[axis] * inverse - abs(inverse))
            leave = min(leave, -origin[axis] * inverse + abs(inverse))
        return enter if enter < leave else MISS
    a, half_b, c = dx * dx + dy * dy, x * dx + y * dy, x * x + y * y
    if kind == BALL:
        a, half_b, c = a + dz * dz, half_b + z * dz, c + z * z - 1
    else:
        radius, growth = 1 + taper * z, taper * dz
        a, half_b, c = a - growth * growth, half_b - radius * growth, c - radius * radius
    discriminant = half_b * half_b - a * c
    if discriminant <= 0 or abs(a) < 1e-12:
        return MISS
    distance = (-half_b - math.sqrt(discriminant)) / a
    return distance if kind == BALL or abs(z + distance * dz) <= 1 else MISS


@compiled
def _normal(kind: int, taper: float, x: float, y: float, z: float) -> Triple:
    """At a point on the unit shape, not normalised."""
    if kind == BALL:
        return x, y, z
    if kind == BLOCK:
        return x * (abs(x) > 0.9999), y * (abs(y) > 0.9999), z * (abs(z) > 0.9999)
    return x, y, -taper * (1 + taper * z)


@compiled
def cast(
    kinds: Integers, tapers: Array, origins: Array, directions: Array, bounds: Integers, nearest: Integers
) -> Array:
    """Fill `nearest` `[rows, columns]` with the first solid that each ray hits, or -1; give the distances.

    `origins` and `directions` `[N, 3, 3]` take (column, row, 1) to the ray in each solid's unit frame.
    `bounds` `[N, 4]` are the left, top, right and bottom of the rays worth trying.
    """
    distances = np.full(nearest.shape, MISS)
    nearest.fill(-1)
    for solid in range(len(kinds)):
        kind, taper, to_origin, to_direction = kinds[solid], tapers[solid], origins[solid], directions[solid]
        for row in range(bounds[solid, 1], bounds[solid, 3]):
            for column in range(bounds[solid, 0], bounds[solid, 2]):
                origin = _times(to_origin, column + 0.5, row + 0.5, 1.0)
                distance = _distance(kind, taper, origin, _times(to_direction, column + 0.5, row + 0.5, 1.0))
                if distance < distances[row, column]:
                    distances[row, column] = distance
                    nearest[row, column] = solid
    return distances


@compiled
def _zigzag(phase: float) -> float:
    return 4 * abs(phase - np.floor(phase) - 0.5) - 1


@compiled
def paint_solids(
    kinds: Integers,
    tapers: Array,
    origins: Array,
    directions: Array,
    to_unit: Array,
    colours: Array,
    patterns: Array,
    nearest: Integers,
    distances: Array,
    sun: Array,
    sunshine: float,
    image: Image,
) -> None:
    """Shade what `cast` found, at `SAMPLES` times the size of `image` `[H, W, 3]`, and blend it in."""
    for row in range(image.shape[0]):
        for column in range(image.shape[1]):
            red, green, blue, hits = 0.0, 0.0, 0.0, 0
            for sample in range(SAMPLES * SAMPLES):
                down, right = SAMPLES * row + sample // SAMPLES, SAMPLES * column + sample % SAMPLES
                solid = nearest[down, right]
                if solid < 0:
                    continue
                x, y, z = _times(origins[solid], right + 0.5, down + 0.5, 1.0)
                dx, dy, dz = _times(directions[solid], right + 0.5, down + 0.5, 1.0)
                distance = distances[down, right]
                x, y, z = x + distance * dx, y + distance * dy, z + distance * dz
                nx, ny, nz = _normal(kinds[solid], tapers[solid], x, y, z)
                nx, ny, nz = _times(to_unit[solid].T, nx, ny, nz)
                scale = 1 / math.sqrt(nx * nx + ny * ny + nz * nz + 1e-12)
                sunlit = max(0.0, scale * (nx * sun[0] + ny * sun[1] + nz * sun[2]))
                light = (1 - sunshine) * (0.9 + 0.25 * scale * nz) + 1.1 * sunshine * sunlit
                mottle = _zigzag(1.7 * z + 0.4 * _zigzag(1.3 * x)) * _zigzag(0.9 * x + 1.4 * y + 0.5 * z)
                light *= 255 * (1 + patterns[solid] * mottle)
                red += light * colours[solid, 0]
                green += light * colours[solid, 1]
                blue += light * colours[solid, 2]
                hits += 1
            if hits:
                for channel, total in enumerate((red, green, blue)):
                    behind = (SAMPLES * SAMPLES - hits) * image[row, column, channel]
                    image[row, column, channel] = (total + behind) / (SAMPLES * SAMPLES)


@compiled
def _sample(texture: Bytes, level: int, row: float, column: float) -> Triple:
    """Bilinear, clamped at the edges."""
    row = min(max(row, 0.0), texture.shape[1] - 1.001)
    column = min(max(column, 0.0), texture.shape[2] - 1.001)
    top, left = int(row), int(column)
    red, green, blue = 0.0, 0.0, 0.0
    for down in range(2):
        for right in range(2):
            weight = (1 - abs(row - top - down)) * (1 - abs(column - left - right))
            red += weight * texture[level, top + down, left + right, 0]
            green += weight * texture[level, top + down, left + right, 1]
            blue += weight * texture[level, top + down, left + right, 2]
    return red, green, blue


@compiled
def paint_yard(
    position: Array,
    rays: Array,
    ground: Bytes,
    wall: Bytes,
    radius: float,
    texels_per_metre: float,
    shadow: Image,
    shadow_reach: float,
    image: Image,
) -> None:
    """Fill `image` `[H, W, 3]`. `shadow` `[S, S]` is the light lost within `shadow_reach` m of the middle."""
    x, y, z = position[0], position[1], position[2]
    texels_per_pixel = texels_per_metre * math.sqrt(rays[0, 0] ** 2 + rays[1, 0] ** 2 + rays[2, 0] ** 2)
    cells = len(shadow)
    for row in range(image.shape[0]):
        for column in range(image.shape[1]):
            dx, dy, dz = _times(rays, column + 0.5, row + 0.5, 1.0)
            depth = z / max(-dz, 1e-6)
            east, north = x + depth * dx, y + depth * dy
            on_ground = east * east + north * north < radius * radius
            light = 1.0
            if on_ground:
                # A pixel covers more ground the more it grazes it.
                footprint = texels_per_pixel * depth * math.sqrt(depth / z)
                down, right = (north + radius) * texels_per_metre, (east + radius) * texels_per_metre
                if max(abs(east), abs(north)) < shadow_reach:
                    scale = (cells - 1e-6) / (2 * shadow_reach)
                    light -= shadow[int((north + shadow_reach) * scale), int((east + shadow_reach) * scale)]
            else:
                a, half_b = dx * dx + dy * dy, x * dx + y * dy
                depth = (math.sqrt(half_b * half_b - a * (x * x + y * y - radius * radius)) - half_b) / a
                footprint = texels_per_pixel * depth
                down = (z + depth * dz) * texels_per_metre
                right = (math.atan2(y + depth * dy, x + depth * dx) + math.pi) * radius * texels_per_metre
            level = min(int(footprint > 1.6) + int(footprint > 4) + int(footprint > 8), len(ground) - 1)
            colour = _sample(ground, level, down, right) if on_ground else _sample(wall, level, down, right)
            for channel in range(3):
                image[row, column, channel] = light * colour[channel]
