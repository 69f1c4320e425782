"""Scoring the methods. Unknown is the positive class. A metric that the clips cannot support is left out."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import (
    adjusted_rand_score,
    f1_score,
    normalized_mutual_info_score,
    roc_auc_score,
    roc_curve,
    silhouette_score,
)

from ncd.evaluation.results import Results

MAX_SILHOUETTE_CLIPS = 5000


def matched_names(truth: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Each clip's class under the best one-to-one match of clusters to classes (eq. 14); "" if there is none."""
    names, rows = np.unique(truth, return_inverse=True)
    counts = np.zeros((len(names), clusters.max() + 1), int)
    np.add.at(counts, (rows, clusters), 1)
    matched_rows, matched_clusters = linear_sum_assignment(counts, maximize=True)
    name_of = np.full(counts.shape[1], "", names.dtype)
    name_of[matched_clusters] = names[matched_rows]
    return np.asarray(name_of[clusters])


def discovery_metrics(results: Results, truth: Mapping[str, str]) -> dict[str, float]:
    outputs, names = results.with_truth(truth)
    if len(names) == 0:
        return {}
    logits, known_count = outputs["logits"], len(results.classes)
    is_known = np.isin(names, results.classes)
    metrics = {}
    if is_known.any():
        targets = [results.classes.index(name) for name in names[is_known]]
        metrics["acr"] = np.mean(logits[is_known].argmax(axis=1) == targets)
    if not is_known.all():
        novel, clusters = names[~is_known], logits[~is_known, known_count:].argmax(axis=1)
        metrics["acc"] = np.mean(matched_names(novel, clusters) == novel)
        metrics["acc_all"] = np.mean(matched_names(names, logits.argmax(axis=1)) == names)
        metrics["nmi"] = normalized_mutual_info_score(novel, clusters)
        metrics["ari"] = adjusted_rand_score(novel, clusters)
    # Clips are in the order of their hashes, so the first ones are a fair sample.
    embedding, sampled = outputs["embedding"][:MAX_SILHOUETTE_CLIPS], names[:MAX_SILHOUETTE_CLIPS]
    if 1 < len(set(sampled)) < len(sampled):
        metrics["silhouette"] = silhouette_score(embedding, sampled, metric="cosine")
    return {name: float(value) for name, value in metrics.items()}


def open_set_metrics(results: Results, truth: Mapping[str, str]) -> dict[str, float]:
    outputs, names = results.with_truth(truth)
    if len(names) == 0:
        return {}
    unknown = ~np.isin(names, results.classes)
    scores, rejected = outputs["score"], outputs["rejected"]
    right_first = np.array(results.classes)[outputs["class"]] == names
    right_finally = results.final_names(outputs["final_class"]) == names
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
        right = results.final_names(outputs["class"]) == names
        metrics["top1"] = float(right.mean())
        metrics["top1_with_rejection"] = float((right & ~outputs["rejected"]).mean())
        if (known := np.isin(names, results.classes)).any():
            metrics["false_reject_share"] = float(outputs["rejected"][known].mean())
    return metrics
