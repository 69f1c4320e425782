"""Several primal-dual iterations per trip through the GPU's memory.

A program loads a tile with a halo into registers, iterates there, and stores the middle. Each thread holds
`DEPTH` pixels of one column, and a warp holds a band of 32 columns. So upper and lower neighbours are other
registers, left and right ones are warp shuffles, and only the bands' first and last rows cross memory.
"""

import triton
import triton.language as tl

from ncd.flow.cuda.schedule import CURRENT, FIELDS, FUSED, STEPS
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


@triton.jit(do_not_specialize=["height", "width", "tiles_down", "tiles_across"])
def iterate(
    states: tl.tensor,
    data: tl.tensor,
    progress: tl.tensor,
    queue: tl.tensor,
    changes: tl.tensor,
    seams: tl.tensor,
    height: tl.int32,
    width: tl.int32,
    tiles_down: tl.int32,
    tiles_across: tl.int32,
    limit: tl.float32,
    tau: tl.float32,
    rate: tl.float32,
) -> None:
    """One pass for each queued pair, from its current state into its spare one.

    `states` is `[P, 2 copies, 6, H, W]` (u, v and the duals) and `data` is `[P, 4, H, W]`.
    `changes` `[P, FUSED, tiles, BANDS]` receives each iteration's Σ|Δu|². The programs share out the tiles
    among themselves, because the host does not know how many pairs are queued.
    """
    tiles, area = tiles_down * tiles_across, (height * width).to(tl.int64)
    band = tl.arange(0, BANDS)[:, None, None]
    column = tl.arange(0, COLUMNS)[None, :, None]
    row = band * DEPTH + tl.arange(0, DEPTH)[None, None, :]
    seam = seams + tl.program_id(0) * SEAM_FLOATS + band * COLUMNS + column
    for job in range(tl.program_id(0), tl.load(queue) * tiles, tl.num_programs(0)):
        pair, tile = tl.load(queue + 1 + job // tiles), job % tiles
        tile_y, tile_x = tile // tiles_across, tile % tiles_across
        y, x = tile_y * (ROWS - 2 * FUSED) + row, tile_x * (COLUMNS - 2 * FUSED) + column
        # No real pixel looks beyond the image, so any values will do there and one mask per thread suffices.
        pixel, inside = tl.minimum(y, height - 1) * width + x, x < width
        owned_rows = (y < height) & _beyond_halo(row, ROWS, tile_y, tiles_down)
        owned = owned_rows & (inside & _beyond_halo(column, COLUMNS, tile_x, tiles_across))
        with_right, with_lower = x + 1 < width, y + 1 < height

        current = tl.load(progress + FIELDS * pair + CURRENT)
        old = states + (2 * pair + current) * 6 * area
        u, v = tl.load(old + pixel, inside), tl.load(old + area + pixel, inside)
        duals = _load_four(old + 2 * area, area, pixel, inside)
        term = _load_four(data + pair * 4 * area, area, pixel, inside)
        for step in range(tl.load(progress + FIELDS * pair + STEPS)):
            puy_above, pvy_above = _vertical_neighbours(duals[1], duals[3], seam, band, -1)
            div_u = (duals[0] - tl.where(column > 0, _beside(duals[0], column - 1), 0.0)) + (duals[1] - puy_above)
            div_v = (duals[2] - tl.where(column > 0, _beside(duals[2], column - 1), 0.0)) + (duals[3] - pvy_above)
            du, dv = flow_change(u, v, term, div_u, div_v, limit)
            u, v = u + du, v + dv
            change = tl.sum(tl.sum(tl.where(owned, du * du + dv * dv, 0.0), 2, keep_dims=True), 1, keep_dims=True)
            tl.store(changes + ((pair * FUSED + step) * tiles + tile) * BANDS + band, change)

            u_below, v_below = _vertical_neighbours(u, v, seam + SEAM_FLOATS // 2, band, 1)
            ux = tl.where(with_right, _beside(u, column + 1) - u, 0.0)
            vx = tl.where(with_right, _beside(v, column + 1) - v, 0.0)
            uy, vy = tl.where(with_lower, u_below - u, 0.0), tl.where(with_lower, v_below - v, 0.0)
            duals = next_duals(duals, (ux, uy, vx, vy), dual_divisor(ux, uy, rate), dual_divisor(vx, vy, rate), tau)

        new = states + (2 * pair + 1 - current) * 6 * area
        tl.store(new + pixel, u, owned)
        tl.store(new + area + pixel, v, owned)
        for plane in tl.static_range(4):
            tl.store(new + (2 + plane) * area + pixel, duals[plane], owned)


@triton.jit
def _beyond_halo(place: tl.tensor, length: tl.constexpr, tile: tl.tensor, tiles: tl.tensor) -> tl.tensor:
    return ((place >= FUSED) | (tile == 0)) & ((place < length - FUSED) | (tile == tiles - 1))


@triton.jit
def _load_four(first: tl.tensor, area: tl.tensor, pixel: tl.tensor, inside: tl.tensor) -> tl.tensor:
    return (
        tl.load(first + pixel, inside),
        tl.load(first + area + pixel, inside),
        tl.load(first + 2 * area + pixel, inside),
        tl.load(first + 3 * area + pixel, inside),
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
