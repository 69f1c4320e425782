"""The median filter of the flow."""

from ncd.flow.cpu.compiling import inlined, kernel
from ncd.flow.cpu.layout import STATE_PLANES, Level
from ncd.flow.cpu.vectors import LANES, Pointer, Vector, address, load, merge, sort, store

# The filter runs down columns, in bands of rows few enough to stay in the cache. Must be even.
BAND_ROWS = 32


@kernel
def median_filter(level: Level, state: Pointer, component: int, side: int) -> None:
    """Filter the component `U` or `V` of the flow in place, with a square of `side` 3 or 5."""
    copied = 0
    for top in range(0, level.height, BAND_ROWS):
        bottom = min(top + BAND_ROWS, level.height)
        while copied < bottom + 5:
            _copy_row(level, state, component, copied)
            copied += 1
        for x in range(0, level.stride, LANES):
            out = STATE_PLANES * (level.origin + x) + component
            if side == 5:
                _five_by_five(level, LANES + x, top, bottom, state, out)
            else:
                _three_by_three(level, LANES + x, top, bottom, state, out)


@inlined
def _copy_row(level: Level, state: Pointer, component: int, row: int) -> None:
    """Fill one row of `level.plane`, where the flow starts two rows down and one vector in."""
    y = min(max(row - 2, 0), level.height - 1)
    line = address(level.plane, row)
    for x in range(0, level.stride, LANES):
        store(line, LANES + x, load(state, STATE_PLANES * (level.origin + y * level.stride + x) + component))
    last = LANES + level.width - 1
    line[LANES - 2] = line[LANES - 1] = line[LANES]
    line[last + 1] = line[last + 2] = line[last]


@inlined
def _five_by_five(level: Level, x: int, top: int, bottom: int, state: Pointer, out: int) -> None:
    """Two rows at a time: their windows share four rows, and the next two rows reuse half of that work."""
    row = STATE_PLANES * level.stride
    first, third = _sorted_five(level, top, x), _sorted_five(level, top + 2, x)
    upper = merge(_sorted_five(level, top + 1, x), third)
    fourth = _sorted_five(level, top + 3, x)
    for y in range(top, bottom, 2):
        fifth, sixth = _sorted_five(level, y + 4, x), _sorted_five(level, y + 5, x)
        lower = merge(fourth, fifth)
        # Of the 20 shared values, only the middle six can be the median of 25.
        middle = merge(upper, lower)[7:13]
        store(state, out + y * row, merge(middle, first)[5])
        if y + 1 < bottom:
            store(state, out + (y + 1) * row, merge(middle, sixth)[5])
        first, third, fourth, upper = third, fifth, sixth, lower


@inlined
def _sorted_five(level: Level, row: int, x: int) -> tuple[Vector, ...]:
    line = address(level.plane, row)
    return sort((load(line, x - 2), load(line, x - 1), load(line, x), load(line, x + 1), load(line, x + 2)))


@inlined
def _three_by_three(level: Level, x: int, top: int, bottom: int, state: Pointer, out: int) -> None:
    for y in range(top, bottom):
        upper = merge(_sorted_three(level, y + 1, x), _sorted_three(level, y + 2, x))
        store(state, out + y * STATE_PLANES * level.stride, merge(upper, _sorted_three(level, y + 3, x))[4])


@inlined
def _sorted_three(level: Level, row: int, x: int) -> tuple[Vector, ...]:
    line = address(level.plane, row)
    return sort((load(line, x - 1), load(line, x), load(line, x + 1)))
