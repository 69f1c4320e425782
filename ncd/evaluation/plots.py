"""The rows behind `dvc plots`. Each function gives those of one method."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ncd.evaluation.metrics import classification_curve, matched_names
from ncd.evaluation.results import Results, confusion_rows
from ncd.evaluation.tsne import MAX_MAP_POINTS, embedding_map

Rows = list[dict[str, Any]]

MAX_CURVE_POINTS = 100


def loss_rows(results: Results, truth: Mapping[str, str]) -> Rows:
    return [
        {"epoch": epoch, "loss": name, "value": float(f"{value:.3g}")}
        for epoch, losses in enumerate(results.history)
        for name, value in losses.items()
    ]


def tsne_rows(results: Results, truth: Mapping[str, str]) -> Rows:
    outputs, names = results.with_truth(truth)
    if len(names) == 0:
        return []
    points = embedding_map(outputs["embedding"][:MAX_MAP_POINTS]).tolist()
    return [
        {"x": x, "y": y, "class": name, "role": "known" if name in results.classes else "novel"}
        for (x, y), name in zip(points, names.tolist(), strict=False)
    ]


def discovery_confusion_rows(results: Results, truth: Mapping[str, str]) -> Rows:
    outputs, names = results.with_truth(truth)
    return confusion_rows(names, matched_names(names, outputs["logits"].argmax(axis=1))) if len(names) else []


def open_set_confusion_rows(results: Results, truth: Mapping[str, str]) -> Rows:
    outputs, names = results.with_truth(truth)
    return confusion_rows(names, results.final_names(outputs["final_class"])) if len(names) else []


def classification_curve_rows(results: Results, truth: Mapping[str, str]) -> Rows:
    outputs, names = results.with_truth(truth)
    unknown = ~np.isin(names, results.classes)
    if unknown.all() or not unknown.any():
        return []
    right = np.array(results.classes)[outputs["class"]] == names
    curve = np.stack(classification_curve(outputs["score"], unknown, right), axis=1).round(3)
    kept = np.unique(np.linspace(0, len(curve) - 1, MAX_CURVE_POINTS).round().astype(int))
    return [{"unknown_accepted": x, "known_correct": y} for x, y in curve[kept].tolist()]
