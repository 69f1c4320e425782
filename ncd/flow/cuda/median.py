"""The median filter of the flow."""

import triton
import triton.language as tl

from ncd.flow.cuda.schedule import CURRENT, FIELDS
from ncd.flow.cuda.shared import median_network

BLOCK = tl.constexpr(512)
NETWORKS = tl.constexpr(tuple(median_network(side) for side in (1, 3, 5)))


@triton.jit(do_not_specialize=["height", "width"])
def median_filter(
    states: tl.tensor,
    progress: tl.tensor,
    queue: tl.tensor,
    height: tl.int32,
    width: tl.int32,
    side: tl.constexpr,
) -> None:
    """Fill each queued pair's current state from its other copy: the flow filtered, the duals as they are."""
    area, blocks = (height * width).to(tl.int64), tl.cdiv(height * width, BLOCK)
    for job in range(tl.program_id(0), tl.load(queue) * blocks, tl.num_programs(0)):
        pair = tl.load(queue + 1 + job // blocks)
        current = tl.load(progress + FIELDS * pair + CURRENT)
        old, new = states + (2 * pair + 1 - current) * 6 * area, states + (2 * pair + current) * 6 * area
        pixel = job % blocks * BLOCK + tl.arange(0, BLOCK)
        y, x, inside = pixel // width, pixel % width, pixel < height * width
        for plane in range(2):
            tl.store(new + plane * area + pixel, _median(old + plane * area, y, x, height, width, side), inside)
        for plane in tl.static_range(2, 6):
            tl.store(new + plane * area + pixel, tl.load(old + plane * area + pixel, inside), inside)


@triton.jit
def _median(
    plane: tl.tensor, y: tl.tensor, x: tl.tensor, height: tl.tensor, width: tl.tensor, side: tl.constexpr
) -> tl.tensor:
    values = ()  # type: tuple[tl.tensor, ...]
    for down in tl.static_range(side):
        row = plane + tl.minimum(tl.maximum(y + (down - side // 2), 0), height - 1) * width
        for across in tl.static_range(side):
            values += (tl.load(row + tl.minimum(tl.maximum(x + (across - side // 2), 0), width - 1)),)
    for exchange in tl.static_range(_exchange_count(side)):
        a, b = values[_exchanged(side, exchange, 0)], values[_exchanged(side, exchange, 1)]
        values += (tl.minimum(a, b), tl.maximum(a, b))
    return values[_median_place(side)]


@triton.constexpr_function
def _exchange_count(side: int) -> int:
    return len(NETWORKS.value[side // 2][0])


@triton.constexpr_function
def _exchanged(side: int, exchange: int, which: int) -> int:
    return NETWORKS.value[side // 2][0][exchange][which]


@triton.constexpr_function
def _median_place(side: int) -> int:
    return NETWORKS.value[side // 2][1]
