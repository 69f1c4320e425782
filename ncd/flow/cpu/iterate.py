"""The primal-dual iterations, where most of the time goes."""

import math

from ncd.flow import formulas
from ncd.flow.cpu.compiling import inlined, kernel
from ncd.flow.cpu.layout import DATA_PLANES, DUALS, MOST_FUSED, STATE_PLANES, TRAIL, Level, U, V, load_four, store_four
from ncd.flow.cpu.vectors import (
    LANES,
    Pointer,
    Vector,
    address,
    first_lanes,
    left_neighbours,
    load,
    maximum,
    minimum,
    right_neighbours,
    splat,
    sqrt,
    store,
)
from ncd.flow.settings import Constants

# About how many pixels, at 40 bytes each, a core's own cache holds.
CACHED_PIXELS = 20_000
# How far one fused iteration advances before the next takes its turn.
SEGMENT_PIXELS = 4096

flow_change = inlined(formulas.bind(formulas.flow_change, minimum=minimum, maximum=maximum))
dual_divisor = inlined(formulas.bind(formulas.dual_divisor, sqrt=sqrt))
next_duals = inlined(formulas.bind(formulas.next_duals))


@kernel
def iterate(level: Level, current: int, most: int, expected: int, constants: Constants) -> tuple[int, int, bool]:
    """Iterate from `level.states[current]` until the stop test holds, or `most` times.

    A level too large for the cache gets several iterations per pass. How many is a guess, so the starting
    state is kept, and a pass that runs beyond the stop is replayed from it. The result is that of testing
    after every iteration. `expected` guesses the number of iterations, and affects only the speed.

    Returns which copy of the state holds the result, the number of iterations and whether the test held.
    """
    most_fused = 1
    if level.height * level.stride > CACHED_PIXELS:
        most_fused = max(1, min(CACHED_PIXELS // level.stride - 2, MOST_FUSED))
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
    lag = level.stride + TRAIL
    start = level.origin
    stop = start + level.height * level.stride + lag
    segment = SEGMENT_PIXELS if count > 1 else stop
    for stage in range(count):
        store(address(level.changes, stage), 0, splat(0))
    for front in range(start, stop + (count - 1) * lag, segment):
        for stage in range(count):
            begin, end = max(front - stage * lag, start), min(front - stage * lag + segment, stop)
            if begin < end:
                old, new = address(level.states, target if stage else source), address(level.states, target)
                total = address(level.changes, stage)
                store(total, 0, load(total, 0) + _sweep(level, old, new, begin, end, constants))


@inlined
def _sweep(level: Level, old: Pointer, new: Pointer, begin: int, end: int, constants: Constants) -> Vector:
    """Update the flow of pixels `begin` to `end`, and the duals that trail them. Returns Σ|Δu|² by lane.

    The three steps in the loop work on different pixels, so none waits for another's square root or division.
    """
    limit, tau, rate = splat(constants.limit), splat(constants.tau), splat(constants.rate)
    data, row, lag = address(level.data, 0), STATE_PLANES * level.stride, level.stride + TRAIL
    reach = address(level.reach, (begin - lag) // LANES)
    slopes, divisor_u, divisor_v = _slopes(new, STATE_PLANES * (begin - lag), row, reach[0], reach[1], rate)
    left = load_four(old, STATE_PLANES * (begin - LANES) + DUALS)
    change = splat(0)
    for step in range((end - begin) // LANES):
        pixel = begin + step * LANES
        here, trailing = STATE_PLANES * pixel, STATE_PLANES * (pixel - TRAIL) - row

        u, v = load(old, here + U), load(old, here + V)
        duals, above = load_four(old, here + DUALS), load_four(old, here - row + DUALS)
        div_u = (duals[0] - left_neighbours(left[0], duals[0])) + (duals[1] - above[1])
        div_v = (duals[2] - left_neighbours(left[2], duals[2])) + (duals[3] - above[3])
        du, dv = flow_change(u, v, load_four(data, DATA_PLANES * pixel), div_u, div_v, limit)
        store(new, here + U, u + du)
        store(new, here + V, v + dv)
        change = change + du * du + dv * dv
        left = duals

        stale = load_four(old, trailing + DUALS)
        store_four(new, trailing + DUALS, next_duals(stale, slopes, divisor_u, divisor_v, tau))

        following = trailing + STATE_PLANES * LANES
        slopes, divisor_u, divisor_v = _slopes(new, following, row, reach[2 * step + 2], reach[2 * step + 3], rate)
    return change


@inlined
def _slopes(
    state: Pointer, here: int, row: int, with_right: float, with_lower: float, rate: Vector
) -> tuple[tuple[Vector, ...], Vector, Vector]:
    """The forward differences of one block, zero where there is no neighbour, and the duals' divisors."""
    u, v = load(state, here + U), load(state, here + V)
    right = here + STATE_PLANES * LANES
    ux = first_lanes(with_right, right_neighbours(u, load(state, right + U)) - u)
    vx = first_lanes(with_right, right_neighbours(v, load(state, right + V)) - v)
    uy = first_lanes(with_lower, load(state, here + row + U) - u)
    vy = first_lanes(with_lower, load(state, here + row + V) - v)
    return (ux, uy, vx, vy), dual_divisor(ux, uy, rate), dual_divisor(vx, vy, rate)
