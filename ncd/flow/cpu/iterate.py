"""The primal-dual iterations, where most of the time goes."""

import math

from ncd.flow import formulas
from ncd.flow.cpu.compiling import inlined, kernel
from ncd.flow.cpu.layout import (
    DATA_BLOCK,
    DUALS,
    MOST_FUSED,
    STATE_BLOCK,
    WITH_RIGHT,
    Level,
    U,
    V,
    load_four,
    state_row,
    store_four,
)
from ncd.flow.cpu.vectors import (
    LANES,
    Pointer,
    Vector,
    address,
    left_neighbours,
    load,
    masked,
    maximum,
    minimum,
    reciprocal,
    right_neighbours,
    splat,
    sqrt,
    store,
)
from ncd.flow.settings import Constants

# About how many pixels, at 40 bytes each, a core's own cache holds.
CACHED_PIXELS = 20_000
# Rows by which the update of the duals trails that of the flow.
LAG = 2

flow_change = inlined(formulas.bind(formulas.flow_change, minimum=minimum, maximum=maximum))
dual_divisor = inlined(formulas.bind(formulas.dual_divisor, sqrt=sqrt))
next_duals = inlined(formulas.bind(formulas.next_duals, reciprocal=reciprocal))


@kernel
def iterate(level: Level, current: int, most: int, expected: int, constants: Constants) -> tuple[int, int, bool]:
    """Iterate from `level.states[current]` until the stop test holds, or `most` times.

    A level too large for the cache gets several iterations per pass. How many is a guess, so the starting
    state is kept, and a pass that runs beyond the stop is replayed from it. The result is that of testing
    after every iteration. `expected` guesses the number of iterations, and affects only the speed.

    Returns which copy of the state holds the result, the number of iterations and whether the test held.
    """
    most_fused = 1
    if level.height * level.width > CACHED_PIXELS:
        most_fused = max(1, min(CACHED_PIXELS // (level.width * (LAG + 1)), MOST_FUSED))
    result = current if most_fused == 1 else 1 - current
    done, count, change, earlier_change = 0, expected // 3, 0.0, 0.0
    while done < most:
        count = max(1, min(count, most_fused, most - done))
        _fused_pass(level, result if done else current, result, count, constants)
        for stage in range(count):
            earlier_change, change = change, 0.0
            for lane in range(LANES):
                change += level.changes[stage, lane]
            done += 1
            if change <= constants.threshold:
                if stage + 1 < count:
                    for replayed in range(0, done, most_fused):
                        source = result if replayed else current
                        _fused_pass(level, source, result, min(most_fused, done - replayed), constants)
                return result, done, True
        count = _safe_count(done, change, earlier_change, constants.threshold) if most_fused > 1 else 1
    return result, done, False


@inlined
def _safe_count(done: int, change: float, earlier_change: float, threshold: float) -> int:
    """Half of the iterations that would remain if the change kept falling at its present rate."""
    decay = math.log(earlier_change / change) if done > 1 else 0.0
    remaining = math.log(change / threshold) / max(decay, 0.7 / done, 0.04)
    return 1 + int(remaining / 2) if remaining < 2 * MOST_FUSED else MOST_FUSED


@kernel
def _fused_pass(level: Level, source: int, target: int, count: int, constants: Constants) -> None:
    """`count` iterations, each following the one before down the level as closely as it can."""
    for stage in range(count):
        store(address(level.changes, stage), 0, splat(0))
    for front in range(level.height + count * LAG):
        for stage in range(count):
            y, old = front - stage * LAG, target if stage else source
            total = address(level.changes, stage)
            # Constant flags give each case a loop of its own.
            if LAG <= y < level.height:
                store(total, 0, load(total, 0) + _sweep(level, old, target, y, constants, True, True))
            elif 0 <= y < level.height:
                store(total, 0, load(total, 0) + _sweep(level, old, target, y, constants, True, False))
            elif LAG <= y < level.height + LAG:
                _sweep(level, old, target, y, constants, False, True)


@inlined
def _sweep(level: Level, old: int, new: int, y: int, constants: Constants, of_flow: bool, of_duals: bool) -> Vector:
    """Update the flow of row `y` and the duals `LAG` rows above. Returns Σ|Δu|² by lane.

    The duals' square roots are taken beside the flow's update, which hides their time. The rest of the duals'
    update has a loop of its own, because all together would not fit AVX2's sixteen registers.
    """
    limit, tau, rate = splat(constants.limit), splat(constants.tau), splat(constants.rate)
    data, with_right = address(level.data, y), address(level.masks, WITH_RIGHT)
    state, above, fresh = state_row(level, old, y), state_row(level, old, y - 1), state_row(level, new, y)
    stale, trailing = state_row(level, old, y - LAG), state_row(level, new, y - LAG)
    # The last row is its own lower neighbour, which makes the differences zero.
    below = state_row(level, new, min(y - LAG + 1, level.height - 1))
    end, zero = level.columns * STATE_BLOCK, splat(0)
    change = left_u = left_v = zero
    if of_flow:
        last = load_four(state, end - STATE_BLOCK + DUALS)
        left_u, left_v = left_neighbours(zero, last[0]), left_neighbours(zero, last[2])
    slopes, divisors = address(level.scratch, 0), address(level.scratch, 1)
    for column in range(level.columns):
        here = column * STATE_BLOCK
        if of_duals:
            ux, uy, vx, vy = _slopes(trailing, below, here, load(with_right, column * LANES))
            store(divisors, 2 * column * LANES, dual_divisor(ux, uy, rate))
            store(divisors, (2 * column + 1) * LANES, dual_divisor(vx, vy, rate))
            store_four(slopes, 4 * column * LANES, (ux, uy, vx, vy))
        if of_flow:
            u, v = load(state, here + U), load(state, here + V)
            duals, upper = load_four(state, here + DUALS), load_four(above, here + DUALS)
            div_u, div_v = (duals[0] - left_u) + (duals[1] - upper[1]), (duals[2] - left_v) + (duals[3] - upper[3])
            du, dv = flow_change(u, v, load_four(data, column * DATA_BLOCK), div_u, div_v, limit)
            store(fresh, here + U, u + du)
            store(fresh, here + V, v + dv)
            change = change + du * du + dv * dv
            left_u, left_v = duals[0], duals[2]
    for column in range(level.columns if of_duals else 0):
        here = column * STATE_BLOCK + DUALS
        divisor_u, divisor_v = load(divisors, 2 * column * LANES), load(divisors, (2 * column + 1) * LANES)
        updated = next_duals(load_four(stale, here), load_four(slopes, 4 * column * LANES), divisor_u, divisor_v, tau)
        store_four(trailing, here, updated)
    if of_flow:
        store(fresh, end + U, right_neighbours(load(fresh, U), zero))
        store(fresh, end + V, right_neighbours(load(fresh, V), zero))
    return change


@inlined
def _slopes(row: Pointer, below: Pointer, here: int, with_right: Vector) -> tuple[Vector, ...]:
    """The forward differences of one block, in the order of the duals."""
    u, v = load(row, here + U), load(row, here + V)
    ux, vx = load(row, here + STATE_BLOCK + U) - u, load(row, here + STATE_BLOCK + V) - v
    return masked(with_right, ux), load(below, here + U) - u, masked(with_right, vx), load(below, here + V) - v
