"""Scoring an open-set method. Unknown is the positive class. A metric that the clips cannot support is left out."""

from collections.abc import Mapping

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score, roc_curve

from ncd.evaluation.results import Results


def open_set_metrics(results: Results, truth: Mapping[str, str]) -> dict[str, float]:
    outputs, names = results.with_truth(truth)
    if len(names) == 0:
        return {}
    unknown = ~np.isin(names, results.classes)
    scores, rejected = outputs["score"], outputs["rejected"]
    right_first = np.array(results.classes)[outputs["class"]] == names
    right_finally = np.array(results.details["final_classes"])[outputs["final_class"]] == names
    metrics = {"top1": right_finally.mean()}
    if not unknown.all():
        metrics["false_reject_share"] = rejected[~unknown].mean()
        metrics["known_accuracy"] = (right_first & ~rejected)[~unknown].mean()
        metrics["top1_old"] = right_finally[~unknown].mean()
        metrics["forgetting"] = right_first[~unknown].mean() - metrics["top1_old"]
    if unknown.any():
        metrics["unknown_accuracy"] = rejected[unknown].mean()
        metrics["top1_new"] = right_finally[unknown].mean()
    if unknown.any() and not unknown.all():
        false_positives, true_positives, _ = roc_curve(unknown, scores, drop_intermediate=False)
        accepted_unknown, accepted_right = classification_curve(scores, unknown, right_first)
        metrics |= {
            "auroc": roc_auc_score(unknown, scores),
            "f_score": f1_score(unknown, rejected),
            "f_score_rejecting_all": f1_score(unknown, np.ones_like(unknown)),
            "fpr_at_95_tpr": false_positives[np.argmax(true_positives >= 0.95)],
            "oscr": np.trapezoid(accepted_right, accepted_unknown),
        }
    if new_count := results.details["new_class_count"]:
        answers = results.details["answers"]
        metrics["labels_per_class"] = len(answers) / new_count
        metrics["unknown_labels_per_class"] = sum(name not in results.classes for name in answers) / new_count
    return {name: float(value) for name, value in metrics.items()}


def classification_curve(scores: np.ndarray, unknown: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As the threshold rises: the share of unknown clips accepted, and of known ones accepted as their class."""
    thresholds = np.concatenate([[-np.inf], np.unique(scores)])
    accepted_unknown = np.searchsorted(np.sort(scores[unknown]), thresholds, side="right")
    accepted_right = np.searchsorted(np.sort(scores[right]), thresholds, side="right")
    return accepted_unknown / unknown.sum(), accepted_right / (~unknown).sum()
