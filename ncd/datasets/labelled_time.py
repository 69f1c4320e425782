"""Labelled spans of a recording's time."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby, pairwise
from typing import NamedTuple

from ncd.errors import NcdError

NO_LABEL = ""
# The end of a span that runs to the end of its file. JSON holds no infinity.
FOREVER = 1e9


class LabelledSpan(NamedTuple):
    start_seconds: float
    end_seconds: float
    label: str


def flattened(spans: Iterable[LabelledSpan], corrections: Iterable[LabelledSpan] = ()) -> list[LabelledSpan]:
    """In order of time, with no overlap, and with touching spans of one label as one.

    Where spans overlap, the one that starts later holds, or else the shorter. So a fall inside a long walk survives.
    Any of the `corrections` holds against all the spans.
    """
    ordered = [span for layer in (spans, corrections) for span in sorted(layer, key=lambda span: (span[0], -span[1]))]
    edges = sorted({float(edge) for span in ordered for edge in span[:2]})
    labels = [NO_LABEL] * len(edges)
    for start, end, label in ordered:
        first, stop = bisect_left(edges, start), bisect_left(edges, end)
        labels[first:stop] = [label] * (stop - first)
    runs = ((start, end, label) for label, runs in runs_by_label(labels).items() for start, end in runs)
    return sorted(LabelledSpan(edges[start], edges[end], label) for start, end, label in runs)


def refuse_rivals(spans: Iterable[LabelledSpan], place: str) -> None:
    """Neither of two labels on the very same span is the later or the shorter."""
    for first, second in pairwise(sorted(spans)):
        if first[:2] == second[:2] and first.label != second.label:
            raise NcdError(
                f"{place} is both {first.label!r} and {second.label!r} from {first.start_seconds:g} s; keep one"
            )


def runs_by_label(labels: Iterable[str]) -> dict[str, list[tuple[int, int]]]:
    runs, start = defaultdict(list), 0
    for label, same in groupby(labels):
        end = start + len(list(same))
        if label != NO_LABEL:
            runs[label].append((start, end))
        start = end
    return runs
