"""Several primal-dual iterations per trip through the GPU's memory.

A program loads a tile with a halo into registers, iterates there, and stores the middle. Each thread holds
`DEPTH` pixels of one column, and a warp holds a band of 32 columns. So upper and lower neighbours are other
registers, left and right ones are warp shuffles, and only the bands' first and last rows cross memory.
"""

import triton
import triton.language as tl

from ncd.flow.cuda.schedule import FUSED
from ncd.flow.cuda.shared import dual_divisor, flow_change, next_duals

# Each iteration spoils one more pixel at a tile's edge, so the halo is `FUSED` pixels wide.
BANDS, DEPTH, COLUMNS = tl.constexpr(8), tl.constexpr(8), tl.constexpr(32)
ROWS = tl.constexpr(BANDS.value * DEPTH.value)
# Floats of scratch per program: one row per band for each of four quantities.
SEAM_FLOATS = tl.constexpr(4 * BANDS.value * COLUMNS.value)


def tile_counts(height: int, width: int) -> tuple[int, int]:
    """Tiles down and across. The image's own edges need no halo."""
    halos = 2 * FUSED.value
    return (
        max(1, triton.cdiv(height - halos, ROWS.value - halos)),
        max(1, triton.cdiv(width - halos, COLUMNS.value - halos)),
    )


@triton.jit
def iterate(
    planes: tl.tensor,
    changes: tl.tensor,
    seams: tl.tensor,
    tile: tl.tensor,
    count: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    tiles_down: tl.tensor,
    tiles_across: tl.tensor,
    limit: tl.tensor,
    tau: tl.tensor,
    rate: tl.tensor,
) -> None:
    """`count` iterations on one tile. `changes` `[FUSED, tiles, BANDS]` starts at the tile's own Σ|Δu|²."""
    old_flow, old_duals, data, new_flow, new_duals = planes
    area = height * width
    band = tl.arange(0, BANDS)[:, None, None]
    column = tl.arange(0, COLUMNS)[None, :, None]
    row = band * DEPTH + tl.arange(0, DEPTH)[None, None, :]
    seam = seams + band * COLUMNS + column
    tile_y, tile_x = tile // tiles_across, tile % tiles_across
    y, x = tile_y * (ROWS - 2 * FUSED) + row, tile_x * (COLUMNS - 2 * FUSED) + column
    # No real pixel looks beyond the image, so any finite values will do there, and one mask per thread suffices.
    pixel, inside = _offsets(tl.minimum(y, height - 1), x, width), x < width
    owned_rows = (y < height) & _beyond_halo(row, ROWS, tile_y, tiles_down)
    owned_column = inside & _beyond_halo(column, COLUMNS, tile_x, tiles_across)
    # The last column is its own right neighbour, which makes the differences zero.
    right, with_left, with_lower = (
        tl.where(x + 1 < width, column + 1, column),
        tl.where(column > 0, 1.0, 0.0),
        y + 1 < height,
    )

    u, v = tl.load(old_flow + pixel, inside, 0.0), tl.load(old_flow + area + pixel, inside, 0.0)
    pux, puy, pvx, pvy = _load_four(old_duals, area, pixel, inside)
    term = _load_four(data, area, pixel, inside)
    for iteration in range(count):
        puy_above, pvy_above = _vertical_neighbours(puy, pvy, seam, band, -1)
        div_u = (pux - with_left * _beside(pux, column - 1)) + (puy - puy_above)
        div_v = (pvx - with_left * _beside(pvx, column - 1)) + (pvy - pvy_above)
        du, dv = flow_change(u, v, term, div_u, div_v, limit)
        u, v = u + du, v + dv
        change = tl.sum(tl.where(owned_rows, du * du + dv * dv, 0.0), 2, keep_dims=True)
        change = tl.sum(tl.where(owned_column, change, 0.0), 1, keep_dims=True)
        # Each warp stores its own sum. Without the columns, Triton would first hand them all to one warp.
        tl.store(changes + iteration * tiles_down * tiles_across * BANDS + band + column, change, column == 0)

        u_below, v_below = _vertical_neighbours(u, v, seam + SEAM_FLOATS // 2, band, 1)
        ux, uy = _beside(u, right) - u, tl.where(with_lower, u_below - u, 0.0)
        vx, vy = _beside(v, right) - v, tl.where(with_lower, v_below - v, 0.0)
        divisor_u, divisor_v = dual_divisor(ux, uy, rate), dual_divisor(vx, vy, rate)
        pux, puy, pvx, pvy = next_duals((pux, puy, pvx, pvy), (ux, uy, vx, vy), divisor_u, divisor_v, tau)

    pixel, owned = _offsets(y, x, width), owned_rows & owned_column
    tl.store(new_flow + pixel, u, owned)
    tl.store(new_flow + area + pixel, v, owned)
    duals = pux, puy, pvx, pvy
    for plane in tl.static_range(4):
        tl.store(new_duals + plane * area + pixel, duals[plane], owned)


@triton.jit
def _offsets(y: tl.tensor, x: tl.tensor, width: tl.tensor) -> tl.tensor:
    """Triton lays the axes over lanes and warps in order of contiguity, so the hint gives each warp one band.

    Without it, Triton 3.8 reorders every plane through shared memory. No access is wider than one float either way.
    """
    return tl.max_contiguous(y * width + x, (2, COLUMNS, 1))


@triton.jit
def _beyond_halo(place: tl.tensor, length: tl.constexpr, tile: tl.tensor, tiles: tl.tensor) -> tl.tensor:
    return ((place >= FUSED) | (tile == 0)) & ((place < length - FUSED) | (tile == tiles - 1))


@triton.jit
def _load_four(first: tl.tensor, area: tl.tensor, pixel: tl.tensor, inside: tl.tensor) -> tl.tensor:
    return (
        tl.load(first + pixel, inside, 0.0),
        tl.load(first + area + pixel, inside, 0.0),
        tl.load(first + 2 * area + pixel, inside, 0.0),
        tl.load(first + 3 * area + pixel, inside, 0.0),
    )


@triton.jit
def _beside(values: tl.tensor, column: tl.tensor) -> tl.tensor:
    return tl.gather(values, tl.broadcast_to(column & (COLUMNS - 1), values.shape), 1)


@triton.jit
def _vertical_neighbours(
    a: tl.tensor, b: tl.tensor, seam: tl.tensor, band: tl.tensor, direction: tl.constexpr
) -> tl.tensor:
    """Two tiles' values one row up (−1) or down (1); zero beyond the tile.

    Calls must alternate between two seams: then the barrier of one keeps the other from being overwritten
    while a slow warp still reads it.
    """
    tl.store(seam, _leaving_row(a, direction))
    tl.store(seam + BANDS * COLUMNS, _leaving_row(b, direction))
    tl.debug_barrier()
    source, exists = seam + direction * COLUMNS, (band + direction >= 0) & (band + direction < BANDS)
    return (
        _shift_rows(a, tl.load(source, exists, 0.0), direction),
        _shift_rows(b, tl.load(source + BANDS * COLUMNS, exists, 0.0), direction),
    )


@triton.jit
def _leaving_row(values: tl.tensor, direction: tl.constexpr) -> tl.tensor:
    """The row of each band that the next band needs: the first when looking down, else the last."""
    if values.shape[2] == 1:
        row = values
    else:
        even, odd = _alternate_rows(values)
        row = _leaving_row(even if direction == 1 else odd, direction)
    return row


@triton.jit
def _shift_rows(values: tl.tensor, entering: tl.tensor, direction: tl.constexpr) -> tl.tensor:
    """Move each band by one row. Splits and joins only rename registers, which a gather would not."""
    if values.shape[2] == 1:
        shifted = entering
    else:
        even, odd = _alternate_rows(values)
        if direction == 1:
            joined = tl.join(odd, _shift_rows(even, entering, direction))
        else:
            joined = tl.join(_shift_rows(odd, entering, direction), even)
        shifted = tl.reshape(joined, values.shape)
    return shifted


@triton.jit
def _alternate_rows(values: tl.tensor) -> tl.tensor:
    return tl.split(tl.reshape(values, (BANDS, COLUMNS, values.shape[2] // 2, 2)))
