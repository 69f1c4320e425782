"""Sampling the second image and its gradient where the flow points."""

import triton
import triton.language as tl

from ncd.flow.cuda.shared import cubic_weights, linearise

BLOCK = tl.constexpr(512)


@triton.jit
def warp(
    first: tl.tensor,
    second: tl.tensor,
    flow: tl.tensor,
    data: tl.tensor,
    part: tl.tensor,
    parts: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
) -> None:
    """Fill one part of `data` `[4, H, W]`. The images are `[3, H, W]`: grey, gx and gy."""
    area = height * width
    for block in range(part, tl.cdiv(area, BLOCK), parts):
        pixel = block * BLOCK + tl.arange(0, BLOCK)
        inside = pixel < area
        u, v = tl.load(flow + pixel, inside, 0.0), tl.load(flow + area + pixel, inside, 0.0)
        left, x_weights = _place_window(pixel % width + u, width)
        top, y_weights = _place_window(pixel // width + v, height)
        warped = tl.full((BLOCK,), 0.0, tl.float32)
        gx, gy = warped, warped
        for down in tl.static_range(4):
            y = top + down
            row = second + (y * width + left)
            for across in tl.static_range(4):
                x, weight = left + across, y_weights[down] * x_weights[across]
                exists = (y >= 0) & (y < height) & (x >= 0) & (x < width)
                warped += weight * tl.load(row + across, exists, 0.0)
                gx += weight * tl.load(row + area + across, exists, 0.0)
                gy += weight * tl.load(row + 2 * area + across, exists, 0.0)
        term = linearise(tl.load(first + pixel, inside, 0.0), warped, gx, gy, u, v)
        for plane in tl.static_range(4):
            tl.store(data + plane * area + pixel, term[plane], inside)


@triton.jit
def _place_window(position: tl.tensor, length: tl.tensor) -> tl.tensor:
    """Along one axis, the window's first pixel and its four weights."""
    # Beyond these bounds every tap is zero.
    inside = tl.minimum(tl.maximum(position, -2.0), length + 1.0)
    whole = tl.floor(inside)
    return whole.to(tl.int32) - 1, cubic_weights(inside - whole)
