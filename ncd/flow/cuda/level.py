"""All warps of one pyramid level in one launch, so that the GPU never waits for the host.

The programs stay resident, share out each step's work, and meet at a barrier. `schedule` explains the steps.
"""

import triton
import triton.language as tl

from ncd.flow.cuda.iterate import BANDS, SEAM_FLOATS, iterate
from ncd.flow.cuda.median import median_filter
from ncd.flow.cuda.schedule import DONE, DUAL_COPY, FIELDS, FLOW_COPY, FUSED, ITERATIONS, judge_step
from ncd.flow.cuda.warp import warp

SIZES = ["pair_count", "height", "width", "tiles_down", "tiles_across"]


@triton.jit(do_not_specialize=[*SIZES, "warps", "outer_iterations", "inner_iterations"])
def refine(
    images: tl.tensor,
    pairs: tl.tensor,
    flows: tl.tensor,
    duals: tl.tensor,
    data: tl.tensor,
    progress: tl.tensor,
    queues: tl.tensor,
    arrivals: tl.tensor,
    changes: tl.tensor,
    seams: tl.tensor,
    pair_count: tl.int32,
    height: tl.int32,
    width: tl.int32,
    tiles_down: tl.int32,
    tiles_across: tl.int32,
    limit: tl.float32,
    tau: tl.float32,
    rate: tl.float32,
    threshold: tl.float32,
    warps: tl.int32,
    outer_iterations: tl.int32,
    inner_iterations: tl.int32,
    median: tl.constexpr,
) -> None:
    """Improve the flow between the `pairs` `[P, 2]` of `images` `[N, 3, H, W]`. The launch must be cooperative.

    `flows` is `[2 copies, P, 2, H, W]`, `duals` `[2 copies, P, 4, H, W]` and `data` `[P, 4, H, W]`. The two `queues`
    take turns, and the first starts with every pair. `arrivals` starts at zero.
    """
    tiles, area = tiles_down * tiles_across, (height * width).to(tl.int64)
    step, queued = 0, pair_count
    while queued > 0:
        queue = queues + step % 2 * (1 + pair_count)
        for job in range(tl.program_id(0), queued * tiles, tl.num_programs(0)):
            pair, tile = tl.load(queue + 1 + job // tiles), job % tiles
            record = progress + FIELDS * pair
            flow_copy, dual_copy = tl.load(record + FLOW_COPY), tl.load(record + DUAL_COPY)
            count, term = tl.load(record + ITERATIONS), data + pair * 4 * area
            old_flow = flows + (flow_copy * pair_count + pair) * 2 * area
            new_flow = flows + ((1 - flow_copy) * pair_count + pair) * 2 * area
            if count > 0:
                old_duals = duals + (dual_copy * pair_count + pair) * 4 * area
                new_duals = duals + ((1 - dual_copy) * pair_count + pair) * 4 * area
                sums, seam = changes + (pair * FUSED * tiles + tile) * BANDS, seams + tl.program_id(0) * SEAM_FLOATS
                planes = old_flow, old_duals, term, new_flow, new_duals
                iterate(planes, sums, seam, tile, count, height, width, tiles_down, tiles_across, limit, tau, rate)
            else:
                if tl.load(record + DONE) == 0:
                    first, second = tl.load(pairs + 2 * pair), tl.load(pairs + 2 * pair + 1)
                    warp(
                        images + first * 3 * area,
                        images + second * 3 * area,
                        old_flow,
                        term,
                        tile,
                        tiles,
                        height,
                        width,
                    )
                if median > 1:
                    median_filter(old_flow, new_flow, tile, tiles, height, width, median)
        _meet(arrivals, 2 * step + 1)

        next_queue = queues + (1 - step % 2) * (1 + pair_count)
        tl.store(queue, 0)
        for place in range(tl.program_id(0), queued, tl.num_programs(0)):
            judge_step(
                tl.load(queue + 1 + place),
                progress,
                next_queue,
                changes,
                tiles * BANDS,
                threshold,
                warps,
                outer_iterations,
                inner_iterations,
                median > 1,
            )
        _meet(arrivals, 2 * step + 2)
        step, queued = step + 1, tl.load(next_queue)


@triton.jit
def _meet(arrivals: tl.tensor, meeting: tl.tensor) -> None:
    """Wait until every program has come here for the `meeting`th time, and see all that they stored before."""
    tl.debug_barrier()
    arrived = tl.atomic_add(arrivals, 1, sem="acq_rel") + 1
    while arrived < meeting * tl.num_programs(0):
        arrived = tl.atomic_add(arrivals, 0, sem="acquire")
    tl.debug_barrier()
