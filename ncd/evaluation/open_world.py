"""Scoring the open-world loop. With no truth it gives counts alone."""

from collections.abc import Mapping

import numpy as np

from ncd.evaluation.results import Results


def open_world_metrics(results: Results, truth: Mapping[str, str]) -> dict[str, float]:
    details = results.details
    if not details:
        return {}
    metrics = {name: details[name] for name in ("classes_found", "groups_unnamed", "labels")}
    if details["cross_validated_accuracy"] is not None:
        metrics["labelled_cross_validation"] = details["cross_validated_accuracy"]
    if details["new_class_count"]:
        metrics["labels_per_class"] = details["labels"] / details["new_class_count"]
        metrics["classes_hidden"] = details["new_class_count"]
    outputs, names = results.with_truth(truth)
    if len(names):
        right = np.array([*details["final_classes"], ""])[outputs["class"]] == names
        metrics["top1"] = float(right.mean())
        metrics["top1_with_rejection"] = float((right & ~outputs["rejected"]).mean())
        if (known := np.isin(names, results.classes)).any():
            metrics["false_reject_share"] = float(outputs["rejected"][known].mean())
    return metrics
