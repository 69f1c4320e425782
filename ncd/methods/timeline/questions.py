"""Which moments are worth labelling next, and which actions recur in the time that has no name."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import softmax

from ncd.features.steps.table import Steps
from ncd.methods.timeline.classifier import StepClassifier, kernel
from ncd.methods.timeline.durations import PHASES, learn_transitions, likeliest_classes
from ncd.methods.timeline.labels import NONE, StepLabels
from ncd.methods.timeline.novelty import NOISE, Novelty
from ncd.methods.timeline.space import StepSpace, evenly

# Of the steps among which the questions are chosen. Of longer footage, the most novel and the rarest are kept.
MAX_CANDIDATES = 2400
# Until this many spans are labelled, questions go to the middles of clusters.
CLUSTERS = 16
MIN_STEPS_APART = 5
# From the squared distance to a cluster's centre to a log likelihood.
CLUSTER_SHARPNESS = 12.0
RECURRING, NOVEL, RARE, DOUBTFUL = "recurring", "novel", "rare", "doubtful"


def choose_steps(
    recordings: Sequence[Steps], labels: StepLabels, space: StepSpace, count: int, seed: int
) -> list[tuple[int, int, str]]:
    """Each question's step, the likeliest class there or NONE, and the reason for asking. The best come first."""
    answered = labels.span_counts()
    classifier = StepClassifier.fit(space, recordings, labels) if answered.any() else None
    # The empty scene needs no answers, and is not rare for having none.
    scarcity = 1 / np.where(answered, answered, answered.max() + 1)
    rows = _candidates(recordings, labels, classifier, scarcity)
    if not len(rows):
        return []
    vectors = space.vectors_of(recordings, rows)
    covariance = kernel(vectors, vectors)
    guesses, doubt, rarity = np.full(len(rows), NONE), np.ones(len(rows)), np.ones(len(rows))
    if classifier:
        explained = Novelty(classifier.examples).explained(vectors)
        probabilities = _probabilities(classifier, vectors)
        covariance -= explained.T @ explained
        ranked = np.sort(np.pad(probabilities, ((0, 0), (1, 0))), axis=1)
        guesses, rarity = probabilities.argmax(axis=1), probabilities @ scarcity
        doubt = 1.01 - ranked[:, -1] + ranked[:, -2]

    typical = []
    if (missing := CLUSTERS - answered.sum()) > 0:
        middles = _distances(vectors, _centres(vectors, CLUSTERS, seed)).argmin(axis=0)
        typical = middles[np.sort(np.argsort(-covariance.diagonal()[middles].round(3), stable=True)[:missing])].tolist()
    chosen: list[tuple[int, int, str]] = []
    is_open = np.ones(len(rows), bool)
    while len(chosen) < count and is_open.any():
        variance = covariance.diagonal().clip(min=0)
        if typical := [row for row in typical if is_open[row]]:
            best, reason = typical[0], RECURRING
        else:
            # How much an answer would settle of all that is novel, doubtful or like a class with few examples.
            gains = (variance * doubt * rarity).astype(np.float32) @ np.square(covariance) / (variance + NOISE)
            best = int(np.where(is_open, gains, -1).argmax())
            ranks = {NOVEL: variance < variance[best], RARE: rarity < rarity[best], DOUBTFUL: doubt < doubt[best]}
            reason = max(ranks, key=lambda name: ranks[name].sum()) if classifier else RECURRING
        chosen.append((int(rows[best]), int(guesses[best]), reason))
        is_open &= np.abs(rows - rows[best]) >= MIN_STEPS_APART
        # An answer leaves less to learn around it, whatever it is.
        covariance -= np.outer(covariance[best], covariance[best] / (variance[best] + NOISE / MIN_STEPS_APART))
    return chosen


def cluster_steps(
    recordings: Sequence[Steps], space: StepSpace, is_unnamed: np.ndarray, count: int, seed: int
) -> np.ndarray:
    """The cluster of each unnamed step, the largest first, and NONE for the others."""
    clusters, rows = np.full(len(is_unnamed), NONE), np.flatnonzero(is_unnamed)
    if not len(rows):
        return clusters
    is_varied = np.concatenate([steps.is_varied for steps in recordings])[rows]
    sample = evenly(rows[is_varied] if is_varied.any() else rows, MAX_CANDIDATES)
    centres = _centres(space.vectors_of(recordings, sample), count, seed)
    distances = np.vstack([_distances(space.vectors_of(recordings, each), centres) for each in _chunks(rows)])
    evidence = -CLUSTER_SHARPNESS * distances[..., None].repeat(PHASES, axis=2)
    no_bouts, shots = np.zeros((0, 2), int), np.cumsum(np.concatenate([steps.starts_shot for steps in recordings]))
    transitions = learn_transitions(no_bouts, no_bouts, len(centres))
    stretches = np.split(evidence, 1 + np.flatnonzero((np.diff(rows) > 1) | (np.diff(shots[rows]) > 0)))
    found = np.concatenate([likeliest_classes(stretch, transitions) for stretch in stretches])
    clusters[rows] = np.argsort(np.argsort(-np.bincount(found), stable=True))[found]
    return clusters


def _centres(vectors: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Of k-means, the largest cluster first."""
    from sklearn.cluster import KMeans

    means = KMeans(min(count, len(np.unique(vectors.round(4), axis=0))), n_init=3, random_state=seed).fit(vectors)
    return np.asarray(means.cluster_centers_[np.argsort(-np.bincount(means.labels_), stable=True)])


def _distances(vectors: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.asarray(-np.log(kernel(vectors, centres)))


def _probabilities(classifier: StepClassifier, vectors: np.ndarray) -> np.ndarray:
    return np.asarray(softmax(classifier.evidence(vectors).mean(axis=2), axis=1))


def _chunks(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, -(-len(rows) // MAX_CANDIDATES))


def _candidates(
    recordings: Sequence[Steps], labels: StepLabels, classifier: StepClassifier | None, scarcity: np.ndarray
) -> np.ndarray:
    is_wanted = np.concatenate([steps.is_varied & ~steps.is_empty for steps in recordings])
    is_near_label = maximum_filter1d(labels.given != NONE, 2 * MIN_STEPS_APART - 1)
    rows = np.flatnonzero(is_wanted & ~is_near_label & ~labels.is_ignored)
    if len(rows) <= MAX_CANDIDATES or not classifier:
        return evenly(rows, MAX_CANDIDATES)
    novelty, rarity, distance = [], [], Novelty(classifier.examples)
    for chunk in _chunks(rows):
        vectors = classifier.space.vectors_of(recordings, chunk)
        novelty.append(distance(vectors))
        rarity.append(_probabilities(classifier, vectors) @ scarcity)
    sought = [rows[np.argsort(-np.concatenate(each))[: MAX_CANDIDATES // 24]] for each in (novelty, rarity)]
    return np.unique(np.concatenate([*sought, evenly(rows, MAX_CANDIDATES * 11 // 12)]))
