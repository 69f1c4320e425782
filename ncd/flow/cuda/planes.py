"""The kernels that run between the levels. Their grid is the planes' blocks, one plane after another."""

import triton
import triton.language as tl

BLOCK = tl.constexpr(1024)


@triton.jit(do_not_specialize=["source_height", "source_width", "height", "width"])
def resize(
    source: tl.tensor,
    target: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    source_height: tl.int32,
    source_width: tl.int32,
    height: tl.int32,
    width: tl.int32,
    gain: tl.float32,
) -> None:
    """`rows` `[3, height]` and `columns` `[3, width]` are the `Taps`, as floats."""
    plane, y, x, inside = _block(height, width)
    above, below, down = _taps(rows, y, height)
    left, right, across = _taps(columns, x, width)
    upper = source + (plane * source_height + above) * source_width
    lower = source + (plane * source_height + below) * source_width
    before = _lerp(tl.load(upper + left), tl.load(lower + left), down)
    after = _lerp(tl.load(upper + right), tl.load(lower + right), down)
    tl.store(target + (plane * height + y) * width + x, _lerp(before, after, across) * gain, inside)


@triton.jit(do_not_specialize=["height", "width"])
def add_gradients(source: tl.tensor, target: tl.tensor, height: tl.int32, width: tl.int32) -> None:
    """`[N, H, W]` to `[N, 3, H, W]`: the grey values, then their central differences along x and y."""
    plane, y, x, inside = _block(height, width)
    area = (height * width).to(tl.int64)
    grey, out = source + plane * area + y * width + x, target + plane * 3 * area + y * width + x
    gx = tl.load(grey + tl.where(x + 1 < width, 1, 0)) - tl.load(grey - tl.where(x > 0, 1, 0))
    gy = tl.load(grey + tl.where(y + 1 < height, width, 0)) - tl.load(grey - tl.where(y > 0, width, 0))
    tl.store(out, tl.load(grey), inside)
    tl.store(out + area, 0.5 * gx, inside)
    tl.store(out + 2 * area, 0.5 * gy, inside)


@triton.jit
def _block(height: tl.tensor, width: tl.tensor) -> tl.tensor:
    """This program's plane and pixels. Those past the end repeat the last, so they can be read without a mask."""
    blocks = tl.cdiv(height * width, BLOCK)
    pixel = tl.program_id(0) % blocks * BLOCK + tl.arange(0, BLOCK)
    real = tl.minimum(pixel, height * width - 1)
    return (tl.program_id(0) // blocks).to(tl.int64), real // width, real % width, pixel == real


@triton.jit
def _taps(table: tl.tensor, place: tl.tensor, length: tl.tensor) -> tl.tensor:
    before, after = tl.load(table + place), tl.load(table + length + place)
    return before.to(tl.int32), after.to(tl.int32), tl.load(table + 2 * length + place)


@triton.jit
def _lerp(a: tl.tensor, b: tl.tensor, weight: tl.tensor) -> tl.tensor:
    return a + (b - a) * weight
