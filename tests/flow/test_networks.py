from itertools import product

import pytest

from ncd.flow.networks import merge, sort


def exchange(a: int, b: int) -> tuple[int, int]:
    return min(a, b), max(a, b)


# A network that orders all inputs of zeros and ones orders any input.
@pytest.mark.parametrize("length", range(10))
def test_sort_orders_every_input(length: int) -> None:
    for values in product((0, 1), repeat=length):
        assert sort(values, exchange) == sorted(values)


def test_merge_orders_every_pair_of_sorted_inputs() -> None:
    runs = [[0] * zeros + [1] * (length - zeros) for length in range(14) for zeros in range(length + 1)]
    for first, second in product(runs, repeat=2):
        assert merge(first, second, exchange) == sorted(first + second)
