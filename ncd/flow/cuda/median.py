"""The median filter of the flow. A thread filters `DEPTH` pixels of one column, whose windows overlap."""

import triton
import triton.language as tl

from ncd.flow.networks import column_medians

BLOCK, DEPTH = tl.constexpr(256), tl.constexpr(4)
NETWORKS = tl.constexpr({side: column_medians(side, DEPTH.value) for side in (3, 5)})


@triton.jit
def median_filter(
    old: tl.tensor,
    new: tl.tensor,
    part: tl.tensor,
    parts: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    side: tl.constexpr,
) -> None:
    """Fill one part of the flow `new` `[2, H, W]` from `old`."""
    strips = tl.cdiv(height, DEPTH) * width
    blocks = tl.cdiv(strips, BLOCK)
    for block in range(part, 2 * blocks, parts):
        plane, strip = block // blocks * height * width, block % blocks * BLOCK + tl.arange(0, BLOCK)
        top, x = strip // width * DEPTH, strip % width
        values = ()  # type: tuple[tl.tensor, ...]
        for down in tl.static_range(DEPTH + side - 1):
            row = plane + tl.minimum(tl.maximum(top + (down - side // 2), 0), height - 1) * width
            for across in tl.static_range(side):
                values += (tl.load(old + (row + tl.minimum(tl.maximum(x + (across - side // 2), 0), width - 1))),)
        for exchange in tl.static_range(_exchange_count(side)):
            a, b = values[_exchanged(side, exchange, 0)], values[_exchanged(side, exchange, 1)]
            values += (tl.minimum(a, b), tl.maximum(a, b))
        for down in tl.static_range(DEPTH):
            tl.store(new + (plane + (top + down) * width + x), values[_median_place(side, down)], top + down < height)


@triton.constexpr_function
def _exchange_count(side: int) -> int:
    return len(NETWORKS.value[side][0])


@triton.constexpr_function
def _exchanged(side: int, exchange: int, which: int) -> int:
    return NETWORKS.value[side][0][exchange][which]


@triton.constexpr_function
def _median_place(side: int, down: int) -> int:
    return NETWORKS.value[side][1][down]
