"""The stop test, on the device: what each pair does in the next step.

A step either prepares an outer iteration, with the median and a warp if one is due, or is a pass of up to `FUSED`
iterations. Pairs advance on their own, so one may warp while another iterates.

Each pair has two copies of its state, and a step reads one and writes the other. When the test holds partway
through a pass, the pass is replayed with fewer iterations, so the result is that of testing after each one.

A *queue* is int32 `[1 + P]`: its length, then the pairs that have work.
"""

import triton
import triton.language as tl

# Iterations per pass, at most 8.
FUSED = tl.constexpr(5)

# The columns of `progress`, int32 [P, FIELDS]. All start at zero.
FLOW_COPY = tl.constexpr(0)  # which copy of the state has the current flow
DUAL_COPY = tl.constexpr(1)  # and which the current duals, which the median leaves where they are
ITERATIONS = tl.constexpr(2)  # in the coming step; 0 if it prepares
DONE = tl.constexpr(3)  # iterations since the last warp
WARPS_DONE = tl.constexpr(4)
FIELDS = tl.constexpr(5)

SUMMED_AT_ONCE = tl.constexpr(128)


@triton.jit
def judge_step(
    pair: tl.tensor,
    progress: tl.tensor,
    next_queue: tl.tensor,
    changes: tl.tensor,
    parts: tl.tensor,
    threshold: tl.tensor,
    warps: tl.tensor,
    outer_iterations: tl.tensor,
    inner_iterations: tl.tensor,
    has_median: tl.constexpr,
) -> None:
    """Accept or replay the pair's last step, given each iteration's Σ|Δu|² in `changes` `[P, FUSED, parts]`."""
    record = progress + FIELDS * pair
    flow_copy, dual_copy = tl.load(record + FLOW_COPY), tl.load(record + DUAL_COPY)
    count, done, warps_done = tl.load(record + ITERATIONS), tl.load(record + DONE), tl.load(record + WARPS_DONE)
    stop = _first_stop(changes + pair * FUSED * parts, count, parts, threshold)
    if count == 0:
        flow_copy ^= has_median
        count = tl.minimum(inner_iterations, FUSED)
    elif stop < count:
        count = stop
    else:
        flow_copy, dual_copy, done = 1 - flow_copy, 1 - dual_copy, done + count
        if (stop == count) | (done == outer_iterations * inner_iterations):
            warps_done, done = warps_done + 1, done * 0
        count = tl.minimum((inner_iterations - done % inner_iterations) % inner_iterations, FUSED)
    # Every thread has read the record, and one writes it.
    tl.debug_barrier()
    tl.store(record + FLOW_COPY, flow_copy)
    tl.store(record + DUAL_COPY, dual_copy)
    tl.store(record + ITERATIONS, count)
    tl.store(record + DONE, done)
    tl.store(record + WARPS_DONE, warps_done)
    if warps_done < warps:
        tl.store(next_queue + 1 + tl.atomic_add(next_queue, 1, sem="relaxed"), pair)


@triton.jit
def _first_stop(changes: tl.tensor, count: tl.tensor, parts: tl.tensor, threshold: tl.tensor) -> tl.tensor:
    """After how many of the `count` iterations the test first held, or more than `count` if it never did.

    The sums have a fixed order. Atomic additions would make the last digits vary from run to run.
    """
    iteration = tl.arange(0, 8)
    lanes = tl.arange(0, SUMMED_AT_ONCE)[None, :]
    sums = tl.full((iteration.shape[0], SUMMED_AT_ONCE), 0.0, tl.float32)
    for start in range(0, parts, SUMMED_AT_ONCE):
        exists = (iteration[:, None] < count) & (start + lanes < parts)
        sums += tl.load(changes + iteration[:, None] * parts + start + lanes, exists, 0.0)
    return tl.min(tl.where((tl.sum(sums, 1) <= threshold) & (iteration < count), iteration + 1, count + 1))
