"""All warps of one pyramid level."""

import numpy as np

from ncd.flow.cpu.compiling import entry_point, kernel
from ncd.flow.cpu.iterate import iterate
from ncd.flow.cpu.layout import BORDER, DATA_PLANES, DUALS, STATE_PLANES, Level, U, V, store_four
from ncd.flow.cpu.median import median_filter
from ncd.flow.cpu.vectors import LANES, Pointer, address, load, load_first_lanes, splat, store, store_first_lanes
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
        _start_from(level, address(level.states, current), flow[2 * pair], flow[2 * pair + 1])
        for _ in range(warps):
            warp(level, address(level.states, current), images[pairs[pair, 0]])
            for _ in range(outer_iterations):
                if median > 1:
                    for component in (U, V):
                        median_filter(level, address(level.states, current), component, median)
                current, expected, stopped = iterate(level, current, inner_iterations, expected, constants)
                if stopped:
                    break
        _read_flow(level, address(level.states, current), flow[2 * pair], flow[2 * pair + 1])


@kernel
def _prepare_padding(level: Level) -> None:
    """Zero all that is read without having been written, and mark which pixels have neighbours."""
    end = level.origin + level.height * level.stride
    for start in (0, end):
        for copy in range(2):
            _clear(address(level.states, copy), STATE_PLANES * start, STATE_PLANES * level.origin)
        _clear(address(level.data, 0), DATA_PLANES * start, DATA_PLANES * level.origin)
    for row in range(len(level.texels)):
        edge = 4 * BORDER if BORDER <= row < BORDER + level.height else level.texels.shape[1]
        _clear(address(level.texels, row), 0, edge)
        _clear(address(level.texels, row), level.texels.shape[1] - edge, edge)
    for row in range(len(level.plane)):
        _clear(address(level.plane, row), LANES + level.stride, LANES)
    _clear(address(level.reach, 0), 0, 2 * len(level.reach))
    for y in range(level.height):
        for x in range(0, level.stride, LANES):
            reach = address(level.reach, (level.origin + y * level.stride + x) // LANES)
            reach[0] = level.width - 1 - x
            reach[1] = level.width - x if y + 1 < level.height else 0


@kernel
def _clear(memory: Pointer, start: int, count: int) -> None:
    for index in range(start, start + count):
        memory[index] = 0


@kernel
def _start_from(level: Level, state: Pointer, u: np.ndarray, v: np.ndarray) -> None:
    zero = splat(0)
    for y in range(level.height):
        for x in range(0, level.stride, LANES):
            here = STATE_PLANES * (level.origin + y * level.stride + x)
            store(state, here + U, load_first_lanes(level.width - x, address(u, y), x))
            store(state, here + V, load_first_lanes(level.width - x, address(v, y), x))
            store_four(state, here + DUALS, (zero, zero, zero, zero))


@kernel
def _read_flow(level: Level, state: Pointer, u: np.ndarray, v: np.ndarray) -> None:
    for y in range(level.height):
        for x in range(0, level.stride, LANES):
            here = STATE_PLANES * (level.origin + y * level.stride + x)
            store_first_lanes(level.width - x, address(u, y), x, load(state, here + U))
            store_first_lanes(level.width - x, address(v, y), x, load(state, here + V))
