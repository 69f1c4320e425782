"""From a few labelled clips to named clusters, and which clips to ask about next."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from scipy.stats import rankdata

from ncd.methods.open_world.clustering import Clustering, refine
from ncd.methods.oracle import Oracle
from ncd.training.data import UNLABELLED, Label
from ncd.training.statistics import unit_means

TYPICAL_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Cluster:
    """Unlabelled samples that belong together, and to no known class."""

    name: Label | None
    rows: np.ndarray  # of the training samples, from the most typical to the most doubtful
    nearest_known: Label | None
    similarity: float  # the cosine between its mean and that class's


class Naming:
    """`names` holds each component's class, or None. Several components may share one name.

    A cluster gets the name that most of its typical labelled clips have. Another name splits off the clip's part
    if the clip is typical of that, and otherwise corrects the one clip.
    """

    def __init__(self, clustering: Clustering, classes: list[Label], answers: Mapping[int, Label]) -> None:
        """`answers` gives names by the clip's position in the training set."""
        self._clustering, self._classes = clustering, classes
        self._vectors = clustering.performances.vectors
        self.names: list[Label | None] = [*classes, *[None] * clustering.cluster_count]
        self.components = clustering.components.copy()
        self.pinned = clustering.performances.labels.copy()
        by_performance = _one_name_for_each_performance(answers, clustering.performances.of_clip)
        ranks = np.zeros(len(self.components))
        for component in set(self.components[list(by_performance)]):
            ranks[self.components == component] = self._ranks(self.components == component)
        performances = sorted(by_performance, key=ranks.__getitem__)
        for component in range(len(classes), len(self.names)):
            typical = (at for at in performances if self.components[at] == component and ranks[at] <= TYPICAL_SHARE)
            votes = Counter(by_performance[at] for at in typical)
            self.names[component] = max(votes, key=votes.__getitem__, default=None)
        for performance in performances:
            self._apply(performance, by_performance[performance])
        self.components = refine(self._vectors, self.components, self.pinned)

    def typicality(self, members: np.ndarray) -> np.ndarray:
        """Each performance's similarity to the mean of the `members`, a mask."""
        return (self._vectors @ self._vectors[members].mean(dim=0)).numpy()

    def describe(self, vectors: torch.Tensor, labels: np.ndarray) -> tuple[dict[Label, np.ndarray], list[Cluster]]:
        """From each clip's vector and given label: the unlabelled rows of each known class, and the new clusters."""
        of_clip, known_count = self._clustering.performances.of_clip, len(self._classes)
        components = self.components[of_clip]
        means = unit_means(vectors, torch.as_tensor(components), len(self.names))

        def by_typicality(component: int) -> np.ndarray:
            # By performance, as names are judged, so that labelling the first row always names the cluster.
            rows = np.flatnonzero((components == component) & (labels == UNLABELLED))
            return rows[np.argsort(-self.typicality(self.components == component)[of_clip[rows]], kind="stable")]

        def cluster(component: int) -> Cluster:
            cosines = means[:known_count] @ means[component]
            nearest = self._classes[int(cosines.argmax())] if known_count else None
            return Cluster(self.names[component], by_typicality(component), nearest, max(cosines.tolist(), default=0.0))

        sizes = np.bincount(components, minlength=len(self.names))
        new = sorted((at for at in range(known_count, len(sizes)) if sizes[at]), key=lambda at: -sizes[at])
        return {name: by_typicality(at) for at, name in enumerate(self._classes)}, [cluster(at) for at in new]

    def name_of(self, row: int) -> Label | None:
        return self.names[self.components[self._clustering.performances.of_clip[row]]]

    def questions(self) -> list[int]:
        """Rows to label, best first: one of each unnamed cluster, then of each part unlike its cluster."""
        unnamed = [self.components == number for number, name in enumerate(self.names) if name is None]
        doubts = []
        for part in np.unique(self._clustering.parts[self._clustering.performances.labels == UNLABELLED]):
            inside = self._clustering.parts == part
            component = self.components == np.bincount(self.components[inside]).argmax()
            inside &= component
            if inside.sum() > 1 and (component & ~inside).any() and (self.pinned[inside] == UNLABELLED).all():
                relative_similarity = self._clustering.relative_similarity(component.astype(int) + inside)[1, 2]
                doubts.append((np.sqrt(inside.sum()) * (1 - relative_similarity), inside))
        masks = [*unnamed, *(inside for _, inside in sorted(doubts, key=lambda doubt: -doubt[0]))]
        performances = [int(np.where(mask, self.typicality(mask), -np.inf).argmax()) for mask in masks if mask.any()]
        return [int(np.argmax(self._clustering.performances.of_clip == at)) for at in dict.fromkeys(performances)]

    def _apply(self, performance: int, name: Label) -> None:
        component = self.components[performance]
        if self.names[component] != name:
            part = (self._clustering.parts == self._clustering.parts[performance]) & (self.components == component)
            namesakes = [number for number, other in enumerate(self.names) if other == name]
            speaks_for_part = (
                self._ranks(part)[part[:performance].sum()] <= TYPICAL_SHARE and (self.pinned[part] == UNLABELLED).all()
            )
            if speaks_for_part or not namesakes:
                self.components[part if speaks_for_part else performance] = len(self.names)
                self.names.append(name)
            else:
                self.components[performance] = max(namesakes, key=lambda number: self._similarity(performance, number))
        self.pinned[performance] = self.components[performance]

    def _ranks(self, members: np.ndarray) -> np.ndarray:
        """For each of the members, the share of them that are more typical."""
        return np.asarray((rankdata(-self.typicality(members)[members], "min") - 1) / members.sum())

    def _similarity(self, performance: int, component: int) -> float:
        return float(
            torch.nan_to_num(self._vectors[self.components == component].mean(dim=0)) @ self._vectors[performance]
        )


def ask_oracle(
    clustering: Clustering, classes: list[Label], oracle: Oracle, labels_per_class: float
) -> dict[int, Label]:
    """Do as a person would: name each cluster by one clip, then follow the suggestions while they are worth it."""
    answers: dict[int, Label] = {}
    asked: set[int] = set()
    while True:
        naming = Naming(clustering, classes, answers)
        row = next((row for row in naming.questions() if row not in asked), None)
        # The budget follows the new classes named so far, since their true number is hidden.
        budget = labels_per_class * len(set(answers.values()) - set(classes))
        if row is None or (naming.name_of(row) is not None and len(answers) + 1 > budget):
            return answers
        asked.add(row)
        if (name := oracle.ask(row)) is not None:
            answers[row] = name


def _one_name_for_each_performance(answers: Mapping[int, Label], performance_of_clip: np.ndarray) -> dict[int, Label]:
    votes: dict[int, Counter[Label]] = {}
    for position, name in sorted(answers.items()):
        votes.setdefault(int(performance_of_clip[position]), Counter())[name] += 1
    for names in votes.values():
        if len(names) > 1:
            message = "Views of one performance are labelled %s; it is taken as %r"
            logging.getLogger(__name__).warning(message, " and ".join(map(repr, names)), names.most_common()[0][0])
    return {performance: names.most_common()[0][0] for performance, names in votes.items()}
