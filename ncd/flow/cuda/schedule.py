"""The stop test, on the device: which pairs need another pass, and of how many iterations.

Each pair has two copies of its state, and a pass reads one and writes the other. When the test holds partway
through a pass, the pass is replayed with fewer iterations, so the result is that of testing after each one.

A *queue* is int32 `[1 + P]`: its length, then the pairs that have work. Two queues take turns; the kernels
here fill one and empty the other. They run one program of one warp per pair.
"""

import triton
import triton.language as tl

# Iterations per pass.
FUSED = tl.constexpr(5)

# The columns of `progress`, int32 [P, FIELDS].
CURRENT = tl.constexpr(0)  # which copy of the state is current
STEPS = tl.constexpr(1)  # iterations in the coming pass; 0 while the pair waits
LEFT = tl.constexpr(2)  # inner iterations left, including those
STOPPED = tl.constexpr(3)  # whether the stop test has held in this warp
FIELDS = tl.constexpr(4)

SUMMED_AT_ONCE = tl.constexpr(128)


@triton.jit(do_not_specialize=["inner_iterations", "filtered"])
def begin_outer_iteration(
    progress: tl.tensor,
    queue: tl.tensor,
    old_queue: tl.tensor,
    inner_iterations: tl.int32,
    filtered: tl.int32,
) -> None:
    """Queue the pairs that have not stopped. If `filtered` is 1, the median will fill the other copy."""
    record = progress + FIELDS * tl.program_id(0)
    tl.store(old_queue, 0)
    if tl.load(record + STOPPED) == 0:
        tl.store(record + CURRENT, tl.load(record + CURRENT) ^ filtered)
        tl.store(record + LEFT, inner_iterations)
        _plan_pass(record, queue, tl.minimum(inner_iterations, FUSED))


@triton.jit(do_not_specialize=["parts"])
def judge_pass(
    progress: tl.tensor,
    queue: tl.tensor,
    old_queue: tl.tensor,
    changes: tl.tensor,
    parts: tl.int32,
    threshold: tl.float32,
) -> None:
    """Accept or replay each pair's last pass, given its Σ|Δu|² in `changes` `[P, FUSED, parts]`."""
    pair = tl.program_id(0)
    record = progress + FIELDS * pair
    tl.store(old_queue, 0)
    steps = tl.load(record + STEPS)
    if steps > 0:
        stopped = tl.load(record + STOPPED)
        needed = steps
        for step in range(steps):
            if stopped == 0:  # noqa: SIM102 - Triton's `and` would do the sum regardless
                if _total(changes + (pair * FUSED + step) * parts, parts) <= threshold:
                    stopped += 1
                    needed = step + 1
        tl.store(record + STOPPED, stopped)
        if needed < steps:
            _plan_pass(record, queue, needed)
        else:
            left = tl.load(record + LEFT) - steps
            tl.store(record + LEFT, left)
            tl.store(record + CURRENT, 1 - tl.load(record + CURRENT))
            _plan_pass(record, queue, tl.minimum(left, FUSED) * (1 - stopped))


@triton.jit
def _plan_pass(record: tl.tensor, queue: tl.tensor, steps: tl.tensor) -> None:
    tl.store(record + STEPS, steps)
    if steps > 0:
        tl.store(queue + 1 + tl.atomic_add(queue, 1), tl.program_id(0))


@triton.jit
def _total(values: tl.tensor, count: tl.tensor) -> tl.tensor:
    """A sum in a fixed order. Atomic additions would make the last digits vary from run to run."""
    lanes = tl.arange(0, SUMMED_AT_ONCE)
    sums = tl.full((SUMMED_AT_ONCE,), 0.0, tl.float32)
    for start in range(0, count, SUMMED_AT_ONCE):
        sums += tl.load(values + start + lanes, start + lanes < count, 0.0)
    return tl.sum(sums)
