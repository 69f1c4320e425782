"""Sampling the second image and its gradient where the flow points.

Gather instructions are slow, so each pixel's grey value and gradient lie side by side in a *texel* of four
floats. One row of the cubic's 4×4 window is then 16 consecutive floats, for all three images at once.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ncd.flow import formulas
from ncd.flow.cpu.compiling import inlined, intrinsic, kernel
from ncd.flow.cpu.layout import (
    BORDER,
    DATA_BLOCK,
    INSIDE,
    STATE_BLOCK,
    Level,
    U,
    V,
    load_four,
    pixel_numbers,
    state_row,
    store_four,
)
from ncd.flow.cpu.vectors import (
    LANES,
    Pointer,
    Vector,
    address,
    broadcast,
    floor,
    load,
    masked,
    maximum,
    minimum,
    shuffle,
    store_integers,
    vector,
    vector_address,
)

WINDOW_ROW_FLOATS = 16

cubic_weights = inlined(formulas.bind(formulas.cubic_weights))
linearise = inlined(formulas.bind(formulas.linearise))


@kernel
def fill_texels(level: Level, image: np.ndarray) -> None:
    """Store `image` `[H, W]` with its central differences. The border is left as it is."""
    half, last = np.float32(0.5), level.width - 1
    for y in range(level.height):
        above, below = address(image, max(y - 1, 0)), address(image, min(y + 1, level.height - 1))
        grey, texels = address(image, y), address(level.texels, BORDER + y)
        for x in range(1, last):
            _set_texel(texels, x, grey[x], half * (grey[x + 1] - grey[x - 1]), half * (below[x] - above[x]))
        for x in (0, last):
            across = grey[min(x + 1, last)] - grey[max(x - 1, 0)]
            _set_texel(texels, x, grey[x], half * across, half * (below[x] - above[x]))


@inlined
def _set_texel(texels: Pointer, x: int, grey: float, gx: float, gy: float) -> None:
    at = 4 * (BORDER + x)
    texels[at], texels[at + 1], texels[at + 2], texels[at + 3] = grey, gx, gy, 0


@kernel
def warp(level: Level, copy: int) -> None:
    """Fill `level.data` for the flow in this copy of the state."""
    texels, inside = address(level.texels, 0), address(level.masks, INSIDE)
    x_weights, y_weights = address(level.scratch, 0), address(level.scratch, 1)
    lefts, tops = address(level.corners, 0), address(level.corners, 1)
    for y in range(level.height):
        state, data, first = state_row(level, copy, y), address(level.data, y), address(level.first, y)
        for column in range(level.columns):
            here, at = column * STATE_BLOCK, column * LANES
            _place_windows(pixel_numbers(level, column) + load(state, here + U), level.width, lefts, x_weights, at)
            _place_windows(y + load(state, here + V), level.height, tops, y_weights, at)
        for column in range(level.columns):
            here, at = column * STATE_BLOCK, column * LANES
            taps = _sum_window_rows(texels, level.texels.shape[1], lefts, tops, y_weights, at)
            weights = load_four(x_weights, 4 * at)
            warped = _weigh(taps[0:4], weights)
            # With no gradient, the padding stays still.
            gx = masked(load(inside, at), _weigh(taps[4:8], weights))
            gy = masked(load(inside, at), _weigh(taps[8:12], weights))
            term = linearise(load(first, at), warped, gx, gy, load(state, here + U), load(state, here + V))
            store_four(data, column * DATA_BLOCK, term)


@inlined
def _place_windows(position: Vector, length: int, corners: Pointer, weights: Pointer, at: int) -> None:
    """Along one axis, store each window's first texel and its four weights."""
    # Beyond these bounds every tap is zero. They also catch a position that is not a number.
    inside = minimum(maximum(position, -2), length + 1)
    whole = floor(inside)
    store_integers(corners, at, whole + (BORDER - 1))
    store_four(weights, 4 * at, cubic_weights(inside - whole))


@inlined
def _weigh(taps: tuple[Vector, ...], weights: tuple[Vector, ...]) -> Vector:
    return taps[0] * weights[0] + taps[1] * weights[1] + taps[2] * weights[2] + taps[3] * weights[3]


@intrinsic
def _sum_window_rows(typing: Any, texels: Any, stride: Any, columns: Any, rows: Any, weights: Any, x: Any) -> Any:
    """The weighted sum of the four rows of the window, for the vector of pixels that starts at float `x`.

    Vector `4 * channel + tap` of the result holds that tap's grey value, gx or gy, one lane per pixel.
    """

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        texels, stride, columns, rows, weights, x = arguments
        index = x.type

        def read(start: ir.Value, offset: int) -> ir.Value:
            return builder.load(builder.gep(start, [index(offset)]))

        columns, rows = builder.gep(columns, [x]), builder.gep(rows, [x])
        weights = builder.gep(weights, [builder.mul(x, index(4))])
        tap_rows = [builder.gep(texels, [builder.mul(stride, index(tap))]) for tap in range(4)]
        sums = []
        for lane in range(LANES):
            row, column = (builder.sext(read(corners, lane), index) for corners in (rows, columns))
            corner = builder.add(builder.mul(row, stride), builder.mul(column, index(4)))
            for part in range(0, WINDOW_ROW_FLOATS, LANES):
                total = None
                for tap, tap_row in enumerate(tap_rows):
                    place = vector_address(builder, tap_row, builder.add(corner, index(part)))
                    weight = broadcast(builder, read(weights, tap * LANES + lane))
                    term = builder.fmul(builder.load(place, align=4), weight, flags=["contract"])
                    total = term if total is None else builder.fadd(total, term, flags=["contract"])
                sums.append(total)
            # This costs no instruction. Without it LLVM loads every pixel's weights first, and spills them.
            builder.fence("seq_cst", "singlethread")
        return context.make_tuple(builder, signature.return_type, _by_channel_and_tap(builder, sums))

    result = types.UniTuple(vector, 3 * 4)
    return result(texels, types.intp, columns, rows, weights, types.intp), emit


def _by_channel_and_tap(builder: ir.IRBuilder, windows: list[ir.Value]) -> list[ir.Value]:
    """Transpose each pixel's four texels. Most of it happens within quads of lanes, which AVX2 does in one step."""
    parts = WINDOW_ROW_FLOATS // LANES
    quads = [
        _deal(builder, windows[start + part : start + 4 * parts : parts], unit=1, span=4)
        for start in range(0, len(windows), 4 * parts)
        for part in range(parts)
    ]
    channels = ([quad[channel] for quad in quads] for channel in range(3))
    return [tap for channel in channels for tap in _deal(builder, channel, unit=4, span=LANES)]


def _deal(builder: ir.IRBuilder, vectors: list[ir.Value], unit: int, span: int) -> list[ir.Value]:
    """Read the vectors as one sequence, and deal it out to as many vectors in turn, `unit` lanes at a time.

    Each `span` of lanes is dealt as if it were the whole vector.
    """
    if len(vectors) == 1:
        return vectors
    pairs = list(zip(vectors[0::2], vectors[1::2], strict=True))
    lanes = np.arange(2 * LANES).reshape(2, LANES // span, -1, 2, unit).swapaxes(0, 1)
    evens, odds = (
        _deal(builder, [shuffle(builder, *pair, lanes[..., half, :].ravel().tolist()) for pair in pairs], unit, span)
        for half in (0, 1)
    )
    return [dealt for both in zip(evens, odds, strict=True) for dealt in both]
