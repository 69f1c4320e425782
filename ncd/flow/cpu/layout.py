"""How one level's working data lie in memory.

Rows are padded to whole vectors and laid end to end. A *block* holds one vector of each of several
quantities, so that one pointer and constant offsets reach them all, whatever the frame's size. Padding holds
finite numbers that affect no real pixel.
"""

import math
from typing import NamedTuple

import numpy as np

from ncd.flow.cpu.compiling import inlined
from ncd.flow.cpu.vectors import LANES, Pointer, Vector, load, store

CACHE_LINE_FLOATS = 16
# Where each quantity starts in a block of the state. The duals are pux, puy, pvx and pvy.
U, V, DUALS = 0, LANES, 2 * LANES
STATE_PLANES, DATA_PLANES = 6, 4
# Pixels by which the update of the duals trails that of the flow, beyond one row.
TRAIL = 3 * LANES
# Zero texels around the image: as many as the cubic has taps, so that a sample can miss it entirely.
BORDER = 4
# The most iterations done in one pass over a level.
MOST_FUSED = 8


class Level(NamedTuple):
    """The float32 working arrays of one level. `N` counts the pixels, with all padding."""

    height: int
    width: int
    stride: int  # pixels from one row to the next
    origin: int  # pixels of padding before the first row, and again after the last
    states: np.ndarray  # [2 copies, 6 * N]: blocks of flow and duals
    data: np.ndarray  # [4 * N]: blocks of the linearised data term
    reach: np.ndarray  # [N / LANES, 2]: how many pixels of each vector have a right and a lower neighbour
    texels: np.ndarray  # [rows, 4 * columns]: grey, gx, gy and 0 of the second image, within a border
    plane: np.ndarray  # [2 + H + 3, LANES + stride + LANES]: the median's input, with repeated edges
    weights: np.ndarray  # [2 axes, 4 * stride]: blocks of the cubic's weights, for one row
    changes: np.ndarray  # [MOST_FUSED, LANES]: each fused iteration's squared change of the flow
    corners: np.ndarray  # int32 [2 axes, stride]: the first texel of the cubic's windows, for one row


def allocate(height: int, width: int) -> np.ndarray:
    """Memory for a level of this size or any smaller one."""
    floats = sum(math.prod(shape) + CACHE_LINE_FLOATS for shape in _geometry(height, width)[2])
    return np.empty(floats + CACHE_LINE_FLOATS, np.float32)


def lay_out(memory: np.ndarray, height: int, width: int) -> Level:
    """Place a level's arrays in `memory`, each at the start of a cache line. They are not initialised."""
    stride, origin, shapes = _geometry(height, width)
    start = -(memory.ctypes.data // memory.itemsize) % CACHE_LINE_FLOATS
    arrays = []
    for shape in shapes:
        size = math.prod(shape)
        arrays.append(memory[start : start + size].reshape(shape))
        start += size + -size % CACHE_LINE_FLOATS
    arrays[-1] = arrays[-1].view(np.int32)
    return Level(height, width, stride, origin, *arrays)


def _geometry(height: int, width: int) -> tuple[int, int, list[tuple[int, ...]]]:
    stride = width + -width % LANES
    origin = stride + TRAIL
    pixels = height * stride + 2 * origin
    shapes: list[tuple[int, ...]] = [
        (2, STATE_PLANES * pixels),
        (DATA_PLANES * pixels,),
        (pixels // LANES, 2),
        (height + 2 * BORDER, 4 * (width + 2 * BORDER)),
        (height + 5, stride + 2 * LANES),
        (2, 4 * stride),
        (MOST_FUSED, LANES),
        (2, stride),
    ]
    return stride, origin, shapes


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
