"""From a person's answers to the class or cluster of every clip. The page and the model both rest on this."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count

import numpy as np

from ncd.datasets.answers import Answers, placeholder, placeholder_number
from ncd.datasets.names import IGNORED
from ncd.errors import InputError
from ncd.methods.open_world.sorting import NONE, Label, Sorting, component_means, refine

TYPICAL_SHARE = 0.5
LEFT_OUT = NONE


@dataclass(frozen=True, eq=False)
class Cluster:
    """Unlabelled samples that belong together, and to no known class."""

    name: Label | None
    rows: np.ndarray  # of the training samples, from the most typical to the most doubtful
    nearest_known: Label | None
    similarity: float  # the cosine between its mean and that class's


class Naming:
    """Plain labels take effect first, then the names of clusters, and last the clips' own labels.

    Attributes:
        titles: Each component's name, or a placeholder. Components with one title are one class or cluster.
        names: The same, with None for a placeholder.
        components: Of each clip, or LEFT_OUT.
        own: The label of each clip that has one of its own.
        clusters: The component of each performance before the clips' own labels.
        placed: And after them.
        is_pinned: The performances that the dataset or an answer speaks of.
    """

    def __init__(self, sorting: Sorting, answers: Answers[int]) -> None:
        self.sorting, self.answers = sorting, answers
        known = tuple(answers.classes.get(name, name) for name in sorting.classes)
        names, components = _labelled(sorting, known, tuple(sorted(answers.labels.items())))
        self.names, self.clusters = list(names), components.copy()
        plain = {row: name for row, name in answers.labels.items() if names[components[sorting.of_clip[row]]] == name}
        self.own = {row: name for row, name in (plain | answers.clips).items() if answers.clips.get(row) != IGNORED}
        self.is_pinned = sorting.labels != NONE
        self.is_pinned[sorting.of_clip[[*answers.labels, *answers.clips, *answers.clusters]]] = True
        self._name_clusters()
        self._correct()
        self.components[[row for row, name in answers.clips.items() if name == IGNORED]] = LEFT_OUT
        if (self.components == LEFT_OUT).all():
            raise InputError("every clip is left out, so there is nothing to learn from")
        self.placed[~np.isin(np.arange(len(self.placed)), sorting.of_clip[self.components != LEFT_OUT])] = LEFT_OUT
        self.titles = _titles(self.names, len(known))
        self.names = [name if placeholder_number(name) is None else None for name in self.names]

    @cached_property
    def sizes(self) -> np.ndarray:
        """The clips in each component."""
        return np.bincount(self.components[self.components != LEFT_OUT], minlength=len(self.names))

    @property
    def classes(self) -> list[Label]:
        filled = (name for name, size in zip(self.names, self.sizes, strict=True) if size)
        return list(dict.fromkeys(name for name in filled if name is not None and name != IGNORED))

    @cached_property
    def means(self) -> np.ndarray:
        return component_means(self.sorting.vectors, self.placed, len(self.names))

    @cached_property
    def cosines(self) -> np.ndarray:
        """`[performances, components]`."""
        return np.asarray(self.sorting.vectors @ self.means.T)

    @cached_property
    def by_typicality(self) -> np.ndarray:
        """All the clips, those nearest to their component's mean first."""
        return np.argsort(-self.cosines[self.sorting.of_clip, self.components], kind="stable")

    def describe(self) -> tuple[dict[Label, np.ndarray], list[Cluster]]:
        """The unlabelled rows of each known class, and the new clusters."""
        classes, order = self.sorting.classes, self.by_typicality
        order = order[self.sorting.labels[self.sorting.of_clip[order]] == NONE]

        def rows(component: int) -> np.ndarray:
            return np.asarray(order[self.components[order] == component])

        def cluster(component: int) -> Cluster:
            cosines = self.means[: len(classes)] @ self.means[component]
            nearest = self.names[int(cosines.argmax())] if classes else None
            return Cluster(self.names[component], rows(component), nearest, max(cosines.tolist(), default=0.0))

        new = sorted(
            (at for at in range(len(classes), len(self.names)) if self.sizes[at]), key=lambda at: -self.sizes[at]
        )
        return {name: rows(at) for at, name in enumerate(classes)}, [cluster(at) for at in new]

    def _name_clusters(self) -> None:
        """A cluster that is given several names is divided between them. No clip enters or leaves it."""
        sorting, seeds = self.sorting, defaultdict[int, dict[int, Label]](dict)
        for performance, name in _by_performance(self.answers.clusters, sorting.of_clip).items():
            seeds[int(self.clusters[performance])][performance] = name
        for component, named in sorted(seeds.items()):
            kept = [self.names[component]] if component < len(sorting.classes) else []
            first, *others = names = list(dict.fromkeys([*kept, *named.values()]))
            self.names[component] = first
            if others:
                members = np.flatnonzero(self.clusters == component)
                pinned = np.where(sorting.labels[members] == NONE, NONE, 0)
                pinned[np.searchsorted(members, list(named))] = [names.index(name) for name in named.values()]
                numbers = np.array([component, *range(len(self.names), len(self.names) + len(others))])
                self.clusters[members] = numbers[refine(sorting.vectors[members], pinned, pinned)]
                self.names += others

    def _correct(self) -> None:
        """A correction moves its clip and the other views of it. Several of one name also draw what is like them."""
        sorting, corrections = self.sorting, defaultdict(list)
        is_confirmed = sorting.labels != NONE
        for row, name in sorted(self.own.items()):
            if self.names[self.clusters[sorting.of_clip[row]]] == name:
                is_confirmed[sorting.of_clip[row]] = True
            else:
                corrections[name].append(row)
        self.placed, homes = self.clusters.copy(), {}
        if corrections:
            means = component_means(sorting.vectors, self.clusters, len(self.names))
            best = np.einsum("ij,ij->i", sorting.vectors, means[self.clusters])
            for name, rows in corrections.items():
                examples = np.unique(sorting.of_clip[rows])
                mean = component_means(sorting.vectors[examples], np.zeros(len(examples), int), 1)[0]
                namesakes = [at for at, other in enumerate(self.names) if other == name]
                homes[name] = max(namesakes, key=lambda at: means[at] @ mean, default=len(self.names))
                self.names += [] if namesakes else [name]
                self.placed[examples[~is_confirmed[examples]]] = homes[name]
                if len(examples) >= sorting.min_cluster_size:
                    cosines = sorting.vectors @ mean
                    self.placed[(cosines > best) & ~self.is_pinned] = homes[name]
                    best = np.maximum(best, cosines)
        self.components = self.placed[sorting.of_clip]
        for name, rows in corrections.items():
            self.components[rows] = homes[name]


@lru_cache(maxsize=1)
def _labelled(
    sorting: Sorting, known: tuple[Label, ...], labels: tuple[tuple[int, Label], ...]
) -> tuple[list[Label | None], np.ndarray]:
    """The components' names, and each performance's component. It is the slow part, and most acts leave it alone.

    A cluster gets the name that most of its typical labelled clips have. Another name splits off the clip's part
    if the clip is typical of that, and otherwise corrects the one clip.
    """
    names: list[Label | None] = [*known, *[None] * sorting.cluster_count]
    components, pinned = sorting.components.copy(), sorting.labels.copy()
    if not (given := _by_performance(dict(labels), sorting.of_clip)):
        return names, components
    ranks = np.zeros(len(components))
    for component in set(components[list(given)]):
        ranks[components == component] = _ranks(sorting, components == component)
    performances = sorted(given, key=ranks.__getitem__)
    for component in range(len(known), len(names)):
        votes = Counter(given[at] for at in performances if components[at] == component and ranks[at] <= TYPICAL_SHARE)
        names[component] = max(votes, key=votes.__getitem__, default=None)
    for at in performances:
        if names[components[at]] != given[at]:
            part = (sorting.parts == sorting.parts[at]) & (components == components[at])
            namesakes = [number for number, other in enumerate(names) if other == given[at]]
            speaks_for_part = (pinned[part] == NONE).all() and _ranks(sorting, part)[part[:at].sum()] <= TYPICAL_SHARE
            if speaks_for_part or not namesakes:
                components[part if speaks_for_part else at] = len(names)
                names.append(given[at])
            else:
                members = [sorting.vectors[components == number] for number in namesakes]
                similarities = [(each @ sorting.vectors[at]).sum() / max(len(each), 1) for each in members]
                components[at] = namesakes[int(np.argmax(similarities))]
        pinned[at] = components[at]
    return names, refine(sorting.vectors, components, pinned)


def _ranks(sorting: Sorting, members: np.ndarray) -> np.ndarray:
    """For each of the members, the share of them that are more typical."""
    doubts = -sorting.typicality(members)
    return np.asarray(np.searchsorted(np.sort(doubts), doubts) / len(doubts))


def _titles(names: list[Label | None], known_count: int) -> list[Label]:
    """A cluster keeps its number while others are named, unless an answer has given that to another."""
    taken = set(map(placeholder_number, names))
    spare = (number for number in count(len(names) - known_count + 1) if number not in taken)
    return [
        placeholder(next(spare) if number in taken else number) if name is None else name
        for number, name in enumerate(names, 1 - known_count)
    ]


def _by_performance(answers: Mapping[int, Label], performance_of_clip: np.ndarray) -> dict[int, Label]:
    votes: dict[int, Counter[Label]] = {}
    for position, name in sorted(answers.items()):
        votes.setdefault(int(performance_of_clip[position]), Counter())[name] += 1
    for names in votes.values():
        if len(names) > 1:
            message = "Views of one performance are labelled %s; it is taken as %r"
            logging.getLogger(__name__).warning(message, " and ".join(map(repr, names)), names.most_common()[0][0])
    return {performance: names.most_common()[0][0] for performance, names in votes.items()}
