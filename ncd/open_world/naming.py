"""From a few labelled clips to named groups, and which clips to ask about next."""

import logging
from collections import Counter
from collections.abc import Mapping

import numpy as np
import torch
from scipy.stats import rankdata

from ncd.open_world.grouping import Grouping, settle
from ncd.training.data import UNLABELLED

TYPICAL_SHARE = 0.5


class Naming:
    """`names` holds each component's class, or None. Several components may share one name.

    A group takes the name that most of its typical labelled clips have. Another name splits off the clip's part
    if the clip is typical of that, and otherwise corrects the one clip.
    """

    def __init__(self, grouping: Grouping, classes: list[str], answers: Mapping[int, str]) -> None:
        """`answers` gives names by the clip's position in the training set."""
        self._grouping = grouping
        self._vectors = grouping.takes.vectors
        self.names: list[str | None] = [*classes, *[None] * grouping.group_count]
        self.components = grouping.components.copy()
        self.pinned = grouping.takes.labels.copy()
        by_take = _one_name_for_each_take(answers, grouping.takes.of_clip)
        ranks = np.zeros(len(self.components))
        for component in set(self.components[list(by_take)]):
            ranks[self.components == component] = self._ranks(self.components == component)
        takes = sorted(by_take, key=ranks.__getitem__)
        for component in range(len(classes), len(self.names)):
            votes = Counter(by_take[t] for t in takes if self.components[t] == component and ranks[t] <= TYPICAL_SHARE)
            self.names[component] = max(votes, key=votes.__getitem__, default=None)
        for take in takes:
            self._apply(take, by_take[take])
        self.components = settle(self._vectors, self.components, self.pinned)

    def typicality(self, members: np.ndarray) -> np.ndarray:
        """Each take's likeness to the mean of the `members`, a mask."""
        return (self._vectors @ self._vectors[members].mean(dim=0)).numpy()

    def questions(self) -> list[int]:
        """Takes worth labelling, best first: one for each unnamed group, then for each part unlike its group."""
        unnamed = [self.components == number for number, name in enumerate(self.names) if name is None]
        doubts = []
        for part in np.unique(self._grouping.parts[self._grouping.takes.labels == UNLABELLED]):
            inside = self._grouping.parts == part
            component = self.components == np.bincount(self.components[inside]).argmax()
            inside &= component
            if inside.sum() > 1 and (component & ~inside).any() and (self.pinned[inside] == UNLABELLED).all():
                kinship = self._grouping.kinship(component.astype(int) + inside)[1, 2]
                doubts.append((np.sqrt(inside.sum()) * (1 - kinship), inside))
        masks = [*unnamed, *(inside for _, inside in sorted(doubts, key=lambda doubt: -doubt[0]))]
        takes = [int(np.where(mask, self.typicality(mask), -np.inf).argmax()) for mask in masks if mask.any()]
        return list(dict.fromkeys(takes))

    def _apply(self, take: int, name: str) -> None:
        component = self.components[take]
        if self.names[component] != name:
            part = (self._grouping.parts == self._grouping.parts[take]) & (self.components == component)
            namesakes = [number for number, other in enumerate(self.names) if other == name]
            speaks_for_part = (
                self._ranks(part)[part[:take].sum()] <= TYPICAL_SHARE and (self.pinned[part] == UNLABELLED).all()
            )
            if speaks_for_part or not namesakes:
                self.components[part if speaks_for_part else take] = len(self.names)
                self.names.append(name)
            else:
                self.components[take] = max(namesakes, key=lambda number: self._nearness(take, number))
        self.pinned[take] = self.components[take]

    def _ranks(self, members: np.ndarray) -> np.ndarray:
        """For each of the members, the share of them that are more typical."""
        return np.asarray((rankdata(-self.typicality(members)[members], "min") - 1) / members.sum())

    def _nearness(self, take: int, component: int) -> float:
        return float(torch.nan_to_num(self._vectors[self.components == component].mean(dim=0)) @ self._vectors[take])


def _one_name_for_each_take(answers: Mapping[int, str], take_of_clip: np.ndarray) -> dict[int, str]:
    votes: dict[int, Counter[str]] = {}
    for position, name in sorted(answers.items()):
        votes.setdefault(int(take_of_clip[position]), Counter())[name] += 1
    for names in votes.values():
        if len(names) > 1:
            message = "Views of one performance are labelled %s; it is taken as %r"
            logging.getLogger(__name__).warning(message, " and ".join(map(repr, names)), names.most_common()[0][0])
    return {take: names.most_common()[0][0] for take, names in votes.items()}
