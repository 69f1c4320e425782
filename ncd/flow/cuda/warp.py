"""Sampling the second image and its gradient where the flow points."""

import triton
import triton.language as tl

from ncd.flow.cuda.schedule import CURRENT, FIELDS
from ncd.flow.cuda.shared import cubic_weights, linearise

BLOCK = tl.constexpr(512)


@triton.jit(do_not_specialize=["height", "width"])
def warp(
    images: tl.tensor,
    pairs: tl.tensor,
    states: tl.tensor,
    progress: tl.tensor,
    data: tl.tensor,
    height: tl.int32,
    width: tl.int32,
) -> None:
    """Fill `data` `[P, 4, H, W]` from `images` `[N, 3, H, W]` (grey, gx, gy). The grid is blocks × pairs."""
    pair, area = tl.program_id(1), (height * width).to(tl.int64)
    pixel = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = pixel < height * width
    flow = states + (2 * pair + tl.load(progress + FIELDS * pair + CURRENT)) * 6 * area
    u, v = tl.load(flow + pixel, inside, 0.0), tl.load(flow + area + pixel, inside, 0.0)
    left, x_weights = _place_window(pixel % width + u, width)
    top, y_weights = _place_window(pixel // width + v, height)

    second = images + tl.load(pairs + 2 * pair + 1) * 3 * area
    warped = tl.full((BLOCK,), 0.0, tl.float32)
    gx, gy = warped, warped
    for down in tl.static_range(4):
        y = top + down
        for across in tl.static_range(4):
            x, weight = left + across, y_weights[down] * x_weights[across]
            tap, exists = second + (y * width + x), (y >= 0) & (y < height) & (x >= 0) & (x < width)
            warped += weight * tl.load(tap, exists, 0.0)
            gx += weight * tl.load(tap + area, exists, 0.0)
            gy += weight * tl.load(tap + 2 * area, exists, 0.0)

    first = tl.load(images + tl.load(pairs + 2 * pair) * 3 * area + pixel, inside, 0.0)
    term = linearise(first, warped, gx, gy, u, v)
    for plane in tl.static_range(4):
        tl.store(data + (4 * pair + plane) * area + pixel, term[plane], inside)


@triton.jit
def _place_window(position: tl.tensor, length: tl.tensor) -> tl.tensor:
    """Along one axis, the window's first pixel and its four weights."""
    # Beyond these bounds every tap is zero.
    inside = tl.minimum(tl.maximum(position, -2.0), length + 1.0)
    whole = tl.floor(inside)
    return whole.to(tl.int32) - 1, cubic_weights(inside - whole)
