"""The median filter of the flow."""

from ncd.flow.cpu.compiling import inlined, kernel
from ncd.flow.cpu.layout import INSIDE, STATE_BLOCK, Level, load_four, state_row
from ncd.flow.cpu.vectors import (
    LANES,
    Pointer,
    Vector,
    address,
    left_neighbours,
    load,
    masked,
    merge,
    right_neighbours,
    sort,
    sortable,
    splat,
    store,
)

# The filter runs down columns, in bands of rows few enough to stay in the cache. Must be even.
BAND_ROWS = 32


@kernel
def median_filter(level: Level, copy: int, component: int, side: int) -> None:
    """Filter the component `U` or `V` of the flow in place, with a square of `side` 3 or 5."""
    copied = 0
    for top in range(0, level.height, BAND_ROWS):
        bottom = min(top + BAND_ROWS, level.height)
        while copied < bottom + 5:
            y = min(max(copied - 2, 0), level.height - 1)
            _copy_row(level, state_row(level, copy, y), component, address(level.plane, copied))
            copied += 1
        for column in range(level.columns):
            if side == 5:
                _five_by_five(level, copy, component, column, top, bottom)
            else:
                _three_by_three(level, copy, component, column, top, bottom)


@inlined
def _copy_row(level: Level, state: Pointer, component: int, line: Pointer) -> None:
    """Fill one row of `level.plane`, where the flow starts two rows down and two vectors in."""
    columns, inside = level.columns, address(level.masks, INSIDE)
    lane, column = divmod(level.width - 1, columns)
    first, last = splat(state[component]), splat(state[column * STATE_BLOCK + component + lane])
    for column in range(columns):
        padding = last - masked(load(inside, column * LANES), last)
        store(line, (2 + column) * LANES, sortable(load(state, column * STATE_BLOCK + component) + padding))
    for out in range(2):
        before, after = (1 - out) * LANES, (2 + columns + out) * LANES
        store(line, before, left_neighbours(sortable(first), load(line, before + columns * LANES)))
        store(line, after, right_neighbours(load(line, after - columns * LANES), sortable(last)))


@inlined
def _five_by_five(level: Level, copy: int, component: int, column: int, top: int, bottom: int) -> None:
    """Two rows at a time: their windows share four rows, and the next two rows reuse half of that work."""
    first, third = _sorted_five(level, top, column), _sorted_five(level, top + 2, column)
    upper = merge(_sorted_five(level, top + 1, column), third)
    fourth = _sorted_five(level, top + 3, column)
    for y in range(top, bottom, 2):
        fifth, sixth = _sorted_five(level, y + 4, column), _sorted_five(level, y + 5, column)
        lower = merge(fourth, fifth)
        # Of the 20 shared values, only the middle six can be the median of 25.
        middle = merge(upper, lower)[7:13]
        _put(level, copy, component, column, y, merge(middle, first)[5])
        if y + 1 < bottom:
            _put(level, copy, component, column, y + 1, merge(middle, sixth)[5])
        first, third, fourth, upper = third, fifth, sixth, lower


@inlined
def _sorted_five(level: Level, row: int, column: int) -> tuple[Vector, ...]:
    line, at = address(level.plane, row), column * LANES
    return sort((*load_four(line, at), load(line, at + 4 * LANES)))


@inlined
def _three_by_three(level: Level, copy: int, component: int, column: int, top: int, bottom: int) -> None:
    for y in range(top, bottom):
        upper = merge(_sorted_three(level, y + 1, column), _sorted_three(level, y + 2, column))
        _put(level, copy, component, column, y, merge(upper, _sorted_three(level, y + 3, column))[4])


@inlined
def _sorted_three(level: Level, row: int, column: int) -> tuple[Vector, ...]:
    return sort(load_four(address(level.plane, row), column * LANES)[1:])


@inlined
def _put(level: Level, copy: int, component: int, column: int, y: int, median: Vector) -> None:
    inside = load(address(level.masks, INSIDE), column * LANES)
    store(state_row(level, copy, y), column * STATE_BLOCK + component, masked(inside, sortable(median)))
