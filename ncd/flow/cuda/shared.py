"""The formulas that the CPU uses too, as Triton functions."""

from collections.abc import Callable
from typing import Any

import triton
import triton.language as tl

from ncd.flow import formulas
from ncd.flow.cuda import simulated

SIMULATED = tl.constexpr(simulated())


@triton.jit
def _minimum(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.minimum(a, b)


@triton.jit
def _maximum(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.maximum(a, b)


@triton.jit
def _sqrt(a: tl.tensor) -> tl.tensor:
    return tl.sqrt(a)


@triton.jit
def _reciprocal(a: tl.tensor) -> tl.tensor:
    """One instruction, where `/` spends several more on extreme divisors that the duals never have."""
    if SIMULATED:
        inverse = 1.0 / a
    else:
        inverse = tl.inline_asm_elementwise("rcp.approx.ftz.f32 $0, $1;", "=f,f", [a], tl.float32, True, 1)
    return inverse


def _for_tiles(formula: Callable[..., Any]) -> Any:
    # The simulator swaps Triton's built-ins at each launch, so they are reached through the wrappers above.
    names = {
        "reciprocal": _reciprocal,
        "minimum": _minimum,
        "maximum": _maximum,
        "sqrt": _sqrt,
        "Values": tl.tensor,
        "tl": tl,
    }
    return triton.jit(formulas.bind(formula, **names))


cubic_weights = _for_tiles(formulas.cubic_weights)
linearise = _for_tiles(formulas.linearise)
flow_change = _for_tiles(formulas.flow_change)
dual_divisor = _for_tiles(formulas.dual_divisor)
next_duals = _for_tiles(formulas.next_duals)
