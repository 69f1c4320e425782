"""TV-L1's arithmetic at one pixel, written once and compiled for CPU vectors and for GPU tiles.

`u` and `v` are the flow. Each has a dual pair `px`, `py`, kept multiplied by θ to save two products.

TV-L1 amplifies rounding. Merely rearranging a formula can move the probe's flow features by the 2% that stored
models allow.
"""

from collections.abc import Callable
from types import FunctionType
from typing import Any

from numpy import maximum, minimum, reciprocal, sqrt

Values = Any  # float32, in whatever bundle the device computes on


def bind(formula: Callable[..., Any], **names: Any) -> FunctionType:
    """A copy of `formula` that finds a device's own `minimum`, `maximum`, `reciprocal` and `sqrt` under those names."""
    return FunctionType(formula.__code__, {**formula.__globals__, **names}, formula.__name__)


def cubic_weights(fraction: Values) -> Values:
    """Keys' cubic with a = −0.75: the weights of the samples at −1, 0, 1 and 2 for a point in [0, 1)."""
    rest = 1.0 - fraction
    outer = -0.75 * fraction * rest
    near = (1.25 * fraction - 2.25) * fraction * fraction + 1.0
    return outer * rest, near, 1.0 - near - outer, outer * fraction


def linearise(first: Values, warped: Values, gx: Values, gy: Values, u: Values, v: Values) -> Values:
    """The data term `(gx, gy, offset, gain)` around the flow at which the second image was sampled.

    `offset` is the residual at zero flow. `gain` is −1/|g|², which turns a residual into the step along g
    that cancels it. Where the image is flat the constant avoids 0/0, and the step vanishes with g.
    """
    return gx, gy, warped - gx * u - gy * v - first, -1.0 / (gx * gx + gy * gy + 1e-20)


def flow_change(u: Values, v: Values, data: Values, div_u: Values, div_v: Values, limit: Values) -> Values:
    """One iteration's change of `u` and `v`, given the divergence of their duals. `limit` is λθ."""
    gx, gy, offset, gain = data
    step = minimum(maximum((offset + gx * u + gy * v) * gain, -limit), limit)
    return step * gx + div_u, step * gy + div_v


def dual_divisor(along_x: Values, along_y: Values, rate: Values) -> Values:
    """1 + (τ/θ)|∇u|, from the forward differences of one component of the flow. `rate` is τ/θ."""
    # The constant keeps the squares clear of subnormal numbers, which are slow on many CPUs.
    return 1.0 + rate * sqrt(along_x * along_x + (along_y * along_y + 1e-30))


def next_duals(duals: Values, slopes: Values, divisor_u: Values, divisor_v: Values, tau: Values) -> Values:
    """`(pux, puy, pvx, pvy)` after one iteration. `slopes` are the forward differences in the same order."""
    # One division serves all four.
    inverse = reciprocal(divisor_u * divisor_v)
    shrink_u = inverse * divisor_v
    shrink_v = inverse * divisor_u
    return (
        (duals[0] + tau * slopes[0]) * shrink_u,
        (duals[1] + tau * slopes[1]) * shrink_u,
        (duals[2] + tau * slopes[2]) * shrink_v,
        (duals[3] + tau * slopes[3]) * shrink_v,
    )
