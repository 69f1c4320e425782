"""Batcher's odd-even sorting networks, from which both devices build their median filters.

`exchange(a, b)` gives the smaller and the larger of two values. These functions run while a kernel is being
compiled, and the compiler drops every exchange that the median does not need.
"""

from collections.abc import Callable, Sequence
from functools import cache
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


def column_medians(side: int, depth: int) -> tuple[tuple[tuple[int, int], ...], tuple[int, ...]]:
    """The exchanges that find the medians of an even number of squares, each a row below the last, and their places.

    The values form a list, which starts with the rows. Each exchange names two places and appends the smaller and the
    larger value.
    """
    exchanges: list[tuple[int, int]] = []

    def exchange(a: int, b: int) -> tuple[int, int]:
        smaller = (depth + side - 1) * side + 2 * len(exchanges)
        exchanges.append((a, b))
        return smaller, smaller + 1

    @cache
    def sorted_rows(top: int, count: int) -> list[int]:
        if count == 1:
            return sort(range(top * side, (top + 1) * side), exchange)
        return merge(sorted_rows(top, count // 2), sorted_rows(top + count // 2, count // 2), exchange)

    medians: list[int] = []
    for top in range(0, depth, 2):
        # Of the values that two squares share, only the middle ones can be a median.
        middle = sorted_rows(top + 1, side - 1)[side * side // 2 - side : side * side // 2 + 1]
        medians += (merge(middle, sorted_rows(own, 1), exchange)[side] for own in (top, top + side))
    return tuple(exchanges), tuple(medians)
