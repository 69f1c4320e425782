"""Batcher's odd-even sorting networks, from which both devices build their median filters.

`exchange(a, b)` gives the smaller and the larger of two values. These functions run while a kernel is being
compiled, and the compiler drops every exchange that the median does not need.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

Value = TypeVar("Value")
Exchange = Callable[[Value, Value], tuple[Value, Value]]


def merge(first: Sequence[Value], second: Sequence[Value], exchange: Exchange[Value]) -> list[Value]:
    """Merge two ascending sequences of any lengths."""
    if not first or not second:
        return [*first, *second]
    if len(first) == len(second) == 1:
        return list(exchange(first[0], second[0]))
    evens = merge(first[0::2], second[0::2], exchange)
    odds = merge(first[1::2], second[1::2], exchange)
    merged = [evens[0]]
    for odd, even in zip(odds, evens[1:], strict=False):
        merged += exchange(odd, even)
    return merged + odds[len(evens) - 1 :] + evens[len(odds) + 1 :]


def sort(values: Sequence[Value], exchange: Exchange[Value]) -> list[Value]:
    """Sort ascending."""
    if len(values) < 2:
        return list(values)
    half = len(values) // 2
    return merge(sort(values[:half], exchange), sort(values[half:], exchange), exchange)
