"""Where a subject is filmed: a round yard with a textured ground, trees, and a painted wall of buildings."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ncd.datasets.demo.geometry import Array, vector
from ncd.datasets.demo.solids import Solid, ball, cone, random_colour

YARD_RADIUS = 10.0
TEXELS_PER_METRE = 32
BLUR_LEVELS = 4
WALL_HEIGHT = 8.0

Texture = NDArray[np.uint8]
Canvas = NDArray[np.float32]


@dataclass(frozen=True)
class Place:
    """Textures are RGB `[BLUR_LEVELS, rows, columns, 3]`, each level twice as blurred as the last.

    The wall's row 0 is its foot. `daylight` is an RGB gain, `sunshine` the share of light that comes straight
    from the sun, and `sun_elevation` in radians.
    """

    ground: Texture
    wall: Texture
    trees: list[Solid]
    daylight: Array
    sunshine: float
    sun_elevation: float


def draw_place(random: Generator) -> Place:
    warmth = random.uniform(-0.07, 0.07)
    return Place(
        ground=_with_blur_levels(_ground(random)),
        wall=_with_blur_levels(_wall(random)),
        trees=_trees(random),
        daylight=random.uniform(0.95, 1.2) * np.array([1 + warmth, 1, 1 - warmth]),
        sunshine=random.uniform(0.3, 0.5),
        sun_elevation=random.uniform(0.75, 1.15),
    )


def _texels(metres: float) -> int:
    return round(metres * TEXELS_PER_METRE)


def _mottled(random: Generator, canvas: Canvas, contrast: float) -> Canvas:
    """Add stains at several scales, so that optical flow finds something to follow everywhere."""
    rows, columns = canvas.shape[:2]
    gain = np.ones((rows, columns), np.float32)
    for texels in (2, 5, 14, 45):
        coarse = random.standard_normal((rows // texels + 2, columns // texels + 2), np.float32)
        gain += contrast * cv2.resize(coarse, (columns, rows), interpolation=cv2.INTER_CUBIC)
    return canvas * gain[..., None]


def _ground(random: Generator) -> Canvas:
    """Grass, bare earth or paving."""
    side = _texels(2 * YARD_RADIUS)
    canvas = np.empty((side, side, 3), np.float32)
    surface = random.choice(("grass", "earth", "paving"))
    if surface == "grass":
        canvas[:] = random_colour(random, (0.2, 0.3), (0.35, 0.55), (0.42, 0.56))
    elif surface == "earth":
        canvas[:] = random_colour(random, (0.06, 0.12), (0.2, 0.4), (0.5, 0.68))
    else:
        canvas[:] = random_colour(random, (0, 0.15), (0.02, 0.15), (0.48, 0.66))
        slab = _texels(random.uniform(0.6, 1.1))
        canvas[::slab] *= 0.75
        canvas[:, ::slab] *= 0.75
    return _mottled(random, canvas, 0.03 if surface == "paving" else 0.045)


def _wall(random: Generator) -> Canvas:
    """Sky, a row of buildings with windows, and a hedge or low wall in front."""
    rows, columns = _texels(WALL_HEIGHT), _texels(2 * np.pi * YARD_RADIUS)
    canvas = np.empty((rows, columns, 3), np.float32)
    canvas[:] = random_colour(random, (0.55, 0.62), (0.08, 0.35), (0.8, 0.9))
    plaster = random_colour(random, (0, 0.14), (0.1, 0.45), (0.55, 0.8))
    left = 0
    while left < columns:
        width, height = _texels(random.uniform(3, 7)), _texels(random.uniform(2.6, 5.5))
        facade = canvas[:height, left : left + width]
        facade[:] = plaster * random.uniform(0.8, 1.1) + random.uniform(-0.03, 0.03, 3)
        facade[-_texels(0.15) :] *= 0.6
        glass = random_colour(random, (0.55, 0.62), (0.1, 0.35), (0.25, 0.45))
        for row in range(_texels(1.1), height - _texels(1.2), _texels(1.7)):
            for column in range(_texels(0.5), width - _texels(1), _texels(random.uniform(1.2, 1.8))):
                facade[row : row + _texels(0.9), column : column + _texels(0.65)] = glass
        left += width + _texels(random.uniform(0, 1.2))
    canvas[: _texels(random.uniform(0.4, 0.9))] = random_colour(random, (0.1, 0.33), (0.1, 0.5), (0.3, 0.45))
    return _mottled(random, canvas, 0.02)


def _with_blur_levels(canvas: Canvas) -> Texture:
    sharp = (255 * canvas.clip(0, 1)).astype(np.uint8)
    return np.stack([sharp, *(cv2.GaussianBlur(sharp, (0, 0), 2.0**level) for level in range(BLUR_LEVELS - 1))])


def _trees(random: Generator) -> list[Solid]:
    """They stand beyond the cameras, so they give parallax and never hide the figure."""
    solids = []
    bark = random_colour(random, (0.06, 0.1), (0.3, 0.5), (0.25, 0.4))
    for bearing in random.uniform(0, 2 * np.pi, random.integers(6, 12)):
        foot = random.uniform(7.8, 9.2) * vector(np.cos(bearing), np.sin(bearing), 0)
        is_bush = random.random() < 0.4
        crown, size = (foot + vector(0, 0, 0.25), 0.45) if is_bush else (foot + vector(0, 0, 2.7), 0.7)
        if not is_bush:
            solids.append(cone(foot, crown, (0.13, 0.08), bark, pattern=0.3))
        for _ in range(4):
            leaves = random_colour(random, (0.22, 0.33), (0.45, 0.65), (0.3, 0.45))
            centre = crown + size * random.uniform(-0.7, 0.7, 3)
            solids.append(ball(centre, np.eye(3), size * random.uniform(0.7, 1.1, 3), leaves, pattern=0.45))
    return solids
