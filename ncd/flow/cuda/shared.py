"""The formulas and the sorting network that the CPU uses too, as Triton functions."""

from collections.abc import Callable
from typing import Any

import triton
import triton.language as tl

from ncd.flow import formulas, networks


@triton.jit
def _minimum(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.minimum(a, b)


@triton.jit
def _maximum(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.maximum(a, b)


@triton.jit
def _sqrt(a: tl.tensor) -> tl.tensor:
    return tl.sqrt(a)


def _for_tiles(formula: Callable[..., Any]) -> Any:
    # The simulator swaps Triton's built-ins at each launch, so they are reached through the wrappers above.
    names = {"minimum": _minimum, "maximum": _maximum, "sqrt": _sqrt, "Values": tl.tensor, "tl": tl}
    return triton.jit(formulas.bind(formula, **names))


cubic_weights = _for_tiles(formulas.cubic_weights)
linearise = _for_tiles(formulas.linearise)
flow_change = _for_tiles(formulas.flow_change)
dual_divisor = _for_tiles(formulas.dual_divisor)
next_duals = _for_tiles(formulas.next_duals)


def median_network(side: int) -> tuple[tuple[tuple[int, int], ...], int]:
    """The exchanges that find the median of `side`² values, and the place where it ends up.

    The values form a list. Each exchange names two places and appends the smaller and the larger value.
    """
    exchanges: list[tuple[int, int]] = []

    def exchange(a: int, b: int) -> tuple[int, int]:
        smaller = side * side + 2 * len(exchanges)
        exchanges.append((a, b))
        return smaller, smaller + 1

    median = networks.sort(range(side * side), exchange)[side * side // 2]
    return tuple(exchanges), median
