"""Labelled spans of a recording's time."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

NO_LABEL = ""


class LabelledSpan(NamedTuple):
    start_seconds: float
    end_seconds: float
    label: str


def flattened(spans: Iterable[LabelledSpan]) -> list[LabelledSpan]:
    """In order of time, with no overlap, and with touching spans of one label as one.

    Where spans overlap, the one that starts later holds, or else the shorter. So a fall inside a long walk survives.
    """
    ordered = sorted(spans, key=lambda span: (span.start_seconds, -span.end_seconds))
    edges = np.unique([span[:2] for span in ordered])
    labels = labels_at(edges[:-1], ordered)
    runs = ((start, end, label) for label, runs in runs_by_label(labels).items() for start, end in runs)
    return sorted(LabelledSpan(float(edges[start]), float(edges[end]), label) for start, end, label in runs)


def labels_at(times: np.ndarray, spans: Iterable[LabelledSpan]) -> np.ndarray:
    labels = np.full(len(times), NO_LABEL, object)
    for start, end, label in spans:
        labels[slice(*np.searchsorted(times, [start, end]))] = label
    return labels


def runs_by_label(labels: np.ndarray) -> dict[str, list[tuple[int, int]]]:
    edges = [0, *(np.flatnonzero(labels[1:] != labels[:-1]) + 1).tolist(), len(labels)]
    runs = defaultdict(list)
    for start, end in zip(edges, edges[1:] if len(labels) else [], strict=False):
        if labels[start] != NO_LABEL:
            runs[labels[start]].append((start, end))
    return runs
