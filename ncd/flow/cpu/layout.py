"""How one level's working data lie in memory.

Each lane of a vector works on its own strip of the image: pixel `x` of a row is in lane `x // columns` of that row's
vector `x % columns`. A pixel's left and right neighbours are then in the same lane of other vectors, and only the
ends of a row need a shuffle. Pixels beyond the image's width have no flow, and affect no real pixel.

A *block* holds one vector of each of several quantities, so that one pointer and constant offsets reach them all.
"""

import math
from typing import NamedTuple

import numpy as np

from ncd.flow.cpu.compiling import inlined
from ncd.flow.cpu.vectors import LANES, Pointer, Vector, address, lane_numbers, load, store

CACHE_LINE_FLOATS = 16
# Where each quantity starts in a block of the state. The duals are pux, puy, pvx and pvy.
U, V, DUALS = 0, LANES, 2 * LANES
STATE_BLOCK, DATA_BLOCK = 6 * LANES, 4 * LANES
# The rows of `Level.masks`.
INSIDE, WITH_RIGHT = 0, 1
# Zero texels around the image: as many as the cubic has taps, so that a sample can miss it entirely.
BORDER = 4
# The most iterations done in one pass over a level.
MOST_FUSED = 8


class Level(NamedTuple):
    """The float32 working arrays of one level."""

    height: int
    width: int
    columns: int  # vectors in a row
    # [2 copies × (1 + H), blocks of flow and duals]. A row of zeros comes first, and each row ends in an extra block
    # with the flow to the right of its last.
    states: np.ndarray
    data: np.ndarray  # [H, blocks of the linearised data term]
    first: np.ndarray  # [H, vectors of the first image]
    masks: np.ndarray  # [2, vectors]: the pixels that are INSIDE the image, and those WITH_RIGHT neighbours
    texels: np.ndarray  # [rows, 4 × pixels]: grey, gx, gy and 0 of the second image, within a border
    plane: np.ndarray  # [2 + H + 3, 2 + columns + 2 vectors]: the median's input, with repeated edges
    scratch: np.ndarray  # [2, blocks of four vectors]: what one loop over a row leaves for the next
    changes: np.ndarray  # [MOST_FUSED, LANES]: each fused iteration's squared change of the flow
    corners: np.ndarray  # int32 [2 axes, vectors]: the first texel of the cubic's windows, for one row


def allocate(height: int, width: int) -> np.ndarray:
    """Memory for a level of this size or any smaller one."""
    floats = sum(math.prod(shape) + CACHE_LINE_FLOATS for shape in _geometry(height, width)[1])
    return np.empty(floats + CACHE_LINE_FLOATS, np.float32)


def lay_out(memory: np.ndarray, height: int, width: int) -> Level:
    """Place a level's arrays in `memory`, each at the start of a cache line. They are not initialised."""
    columns, shapes = _geometry(height, width)
    start = -(memory.ctypes.data // memory.itemsize) % CACHE_LINE_FLOATS
    arrays = []
    for shape in shapes:
        size = math.prod(shape)
        arrays.append(memory[start : start + size].reshape(shape))
        start += size + -size % CACHE_LINE_FLOATS
    arrays[-1] = arrays[-1].view(np.int32)
    return Level(height, width, columns, *arrays)


def _geometry(height: int, width: int) -> tuple[int, list[tuple[int, int]]]:
    columns = -(-width // LANES)
    return columns, [
        (2 * (1 + height), (columns + 1) * STATE_BLOCK),
        (height, columns * DATA_BLOCK),
        (height, columns * LANES),
        (2, columns * LANES),
        (height + 2 * BORDER, 4 * (width + 2 * BORDER)),
        (height + 5, (columns + 4) * LANES),
        (2, columns * DATA_BLOCK),
        (MOST_FUSED, LANES),
        (2, columns * LANES),
    ]


@inlined
def state_row(level: Level, copy: int, y: int) -> Pointer:
    return address(level.states, copy * (1 + level.height) + 1 + y)


@inlined
def pixel_numbers(level: Level, column: int) -> Vector:
    """The `x` of each lane."""
    return lane_numbers(0) * level.columns + column


@inlined
def load_four(start: Pointer, index: int) -> tuple[Vector, ...]:
    """Four consecutive vectors."""
    return (
        load(start, index),
        load(start, index + LANES),
        load(start, index + 2 * LANES),
        load(start, index + 3 * LANES),
    )


@inlined
def store_four(start: Pointer, index: int, vectors: tuple[Vector, ...]) -> None:
    """Write four consecutive vectors."""
    store(start, index, vectors[0])
    store(start, index + LANES, vectors[1])
    store(start, index + 2 * LANES, vectors[2])
    store(start, index + 3 * LANES, vectors[3])
