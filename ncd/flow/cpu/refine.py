"""All warps of one pyramid level."""

import numpy as np

from ncd.flow.cpu.compiling import entry_point, kernel
from ncd.flow.cpu.iterate import iterate
from ncd.flow.cpu.layout import BORDER, INSIDE, STATE_BLOCK, WITH_RIGHT, Level, U, V, pixel_numbers, state_row
from ncd.flow.cpu.median import median_filter
from ncd.flow.cpu.vectors import LANES, Pointer, address, less, store
from ncd.flow.cpu.warp import fill_texels, warp
from ncd.flow.settings import Constants


@entry_point
def refine(
    level: Level,
    images: np.ndarray,
    pairs: np.ndarray,
    flow: np.ndarray,
    constants: Constants,
    warps: int,
    outer_iterations: int,
    inner_iterations: int,
    median: int,
) -> None:
    """Improve `flow` `[2 * P, H, W]` in place for the `pairs` `[P, 2]` of `images` `[N, H, W]`."""
    _prepare_padding(level)
    for pair in range(len(pairs)):
        current = expected = np.intp(0)
        fill_texels(level, images[pairs[pair, 1]])
        _start_from(level, images[pairs[pair, 0]], flow[2 * pair], flow[2 * pair + 1])
        for _ in range(warps):
            warp(level, current)
            for _ in range(outer_iterations):
                if median > 1:
                    for component in (U, V):
                        median_filter(level, current, component, median)
                current, expected, stopped = iterate(level, current, inner_iterations, expected, constants)
                if stopped:
                    break
        _read_flow(level, current, flow[2 * pair], flow[2 * pair + 1])


@kernel
def _prepare_padding(level: Level) -> None:
    """Zero all that is read without having been written, and fill the masks."""
    for copy in range(2):
        _clear(state_row(level, copy, -1), 0, level.states.shape[1])
    for row in range(len(level.texels)):
        edge = 4 * BORDER if BORDER <= row < BORDER + level.height else level.texels.shape[1]
        _clear(address(level.texels, row), 0, edge)
        _clear(address(level.texels, row), level.texels.shape[1] - edge, edge)
    for column in range(level.columns):
        x = pixel_numbers(level, column)
        store(address(level.masks, INSIDE), column * LANES, less(x, level.width))
        store(address(level.masks, WITH_RIGHT), column * LANES, less(x, level.width - 1))


@kernel
def _clear(memory: Pointer, start: int, count: int) -> None:
    for index in range(start, start + count):
        memory[index] = 0


@kernel
def _start_from(level: Level, first_image: np.ndarray, u: np.ndarray, v: np.ndarray) -> None:
    """Fill `level.first` and the state's first copy."""
    for y in range(level.height):
        state, first = state_row(level, 0, y), address(level.first, y)
        grey, u_row, v_row = address(first_image, y), address(u, y), address(v, y)
        _clear(state, 0, level.states.shape[1])
        _clear(first, 0, level.first.shape[1])
        for lane in range(LANES):
            start = lane * level.columns
            for column in range(min(level.columns, level.width - start)):
                here, x = column * STATE_BLOCK + lane, start + column
                state[here + U], state[here + V], first[column * LANES + lane] = u_row[x], v_row[x], grey[x]


@kernel
def _read_flow(level: Level, copy: int, u: np.ndarray, v: np.ndarray) -> None:
    for y in range(level.height):
        state, u_row, v_row = state_row(level, copy, y), address(u, y), address(v, y)
        for lane in range(LANES):
            start = lane * level.columns
            for column in range(min(level.columns, level.width - start)):
                here, x = column * STATE_BLOCK + lane, start + column
                u_row[x], v_row[x] = state[here + U], state[here + V]
