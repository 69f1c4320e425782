"""Scoring a discovery method. A metric that the clips cannot support is left out."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score, silhouette_score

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
