"""The rows of the labels file that label clips, and that name, split and merge clusters."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ncd.datasets.answers import placeholder, placeholder_number
from ncd.datasets.labels_file import CLIP, CLUSTER, UNSTATED, LabelRow
from ncd.datasets.spans import Span
from ncd.errors import NcdError
from ncd.methods.open_world.sorting import NONE, refine
from ncd.review.reading import Reading

# A cluster's name is written on this many typical clips, so that it outlives one of them and a new clustering.
SEEDS = 3


class ClipEdit:
    """Clips are given by their row in the findings."""

    def __init__(self, reading: Reading) -> None:
        self._reading, self._board = reading, reading.board
        self._naming, self._sorting = reading.board.naming, reading.board.naming.sorting
        # The new label by scope and key, where "" is none.
        self._changes: dict[str, dict[str, str]] = defaultdict(dict)

    def label(self, clips: Sequence[int], name: str) -> None:
        """An empty name removes the label."""
        naming, plain = self._naming, self._naming.answers.labels
        # A plain label may have named its cluster too, and that is not what is being changed.
        for component in {naming.clusters[self._sorting.of_clip[clip]] for clip in clips if clip in plain}:
            if self._is_whole_cluster(component) and not self._seeds(component) and naming.names[component]:
                self._write(CLUSTER, self._typical(self._free(component), clips), str(naming.names[component]))
        self._write(UNSTATED, clips, "")
        self._write(CLIP, clips, name)

    def name(self, title: str, name: str) -> None:
        for component in self._components(title):
            self._write(CLUSTER, self._seeds(component) or self._typical(self._free(component)), name)
        # A plain label that said the old name, which can only be "(ignore)", would now be an exception.
        self._write(UNSTATED, [clip for clip, old in self._naming.answers.labels.items() if old == title], name)

    def unname(self, title: str) -> None:
        """The clips' own labels stay."""
        number, plain = self._spare_number(), self._naming.answers.labels
        components = [at for at in self._components(title) if at >= len(self._sorting.classes)]
        if not components:
            raise NcdError("no cluster was given this name; remove the labels of its clips instead")
        for offset, component in enumerate(components):
            is_whole = self._is_whole_cluster(component)
            self._write(CLUSTER, self._seeds(component), "" if is_whole else placeholder(number + offset))
            self._write(UNSTATED, [c for c in self._members(component).tolist() if plain.get(c) == title], "")

    def split(self, title: str, chosen: Sequence[int]) -> str:
        """Part the chosen clips and their like from a set, or else its two most different halves. Returns the title."""
        new, components = placeholder(self._spare_number()), self._components(title)
        if chosen:
            leaving = [(at, np.intersect1d(self._free(at), chosen)) for at in components]
        else:
            largest = sorted(components, key=lambda at: -len(self._free(at)))
            leaving = [(at, self._smaller_half(at)) for at in largest[:1]]
        for component, clips in ((at, clips) for at, clips in leaving if len(clips)):
            free = self._free(component)
            staying = free[~np.isin(self._sorting.of_clip[free], self._sorting.of_clip[clips])]
            is_known = component < len(self._sorting.classes)
            if not (len(staying) or is_known or len(components) > 1):
                raise NcdError("that would leave nothing behind; choose fewer clips")
            self._write(CLUSTER, self._seeds(component), "")
            self._write(CLUSTER, [] if is_known else self._typical(staying), title)
            self._write(CLUSTER, clips.tolist() if chosen else self._typical(clips), new)
        if new not in self._changes[CLUSTER].values():
            raise NcdError("there is nothing to split off: a clip with a label stays with its class")
        return new

    @property
    def rows(self) -> list[LabelRow]:
        """A row that meant only a changed clip is reused, so that any notes beside it stay."""
        paths, answers = self._reading.footage.clips.paths, self._reading.clips.answers
        said = {UNSTATED: answers.labels, CLIP: answers.clips, CLUSTER: answers.clusters}
        missing = {(scope, key): name for scope, own in self._changes.items() for key, name in own.items() if name}
        rows = []
        for row, keys in self._reading.clips.keys.items():
            changes = self._changes.get(row.scope, {})
            if not any(key in changes for key in keys):
                continue
            if len(keys) == 1:
                scope = row.scope if (row.scope, keys[0]) in missing else row.scope or CLIP
                rows.append(replace(row, label=missing.pop((scope, keys[0]), ""), scope=scope))
            else:
                rows.append(replace(row, label=""))
                rest = (key for key in keys if key not in changes and key in said[row.scope])
                missing |= {(row.scope, key): said[row.scope][key] for key in rest}
        return rows + [LabelRow(0, paths[key], name, key, Span(), scope) for (scope, key), name in missing.items()]

    def _write(self, scope: str, clips: Iterable[int], name: str) -> None:
        self._changes[scope] |= {self._board.findings.keys[clip]: name for clip in clips}

    def _components(self, title: str) -> list[int]:
        """Those that are clusters, and not only some clips' own labels."""
        return [at for at, own in enumerate(self._naming.titles) if own == title and at in self._naming.clusters]

    def _members(self, component: int) -> np.ndarray:
        return np.flatnonzero(self._naming.clusters[self._sorting.of_clip] == component)

    def _free(self, component: int) -> np.ndarray:
        """The members that can stand for it."""
        members = self._members(component)
        members = members[self._sorting.labels[self._sorting.of_clip[members]] == NONE]
        is_there = self._naming.components[members] == component
        unsaid = members[is_there & ~np.isin(members, list(self._naming.own))]
        return np.asarray(unsaid if len(unsaid) else members[is_there])

    def _seeds(self, component: int) -> list[int]:
        naming = self._naming
        return [clip for clip in naming.answers.clusters if naming.clusters[self._sorting.of_clip[clip]] == component]

    def _typical(self, clips: np.ndarray, avoided: Sequence[int] = ()) -> list[int]:
        """One view each of the most typical performances."""
        clips = np.setdiff1d(clips, np.array(avoided, int))
        performances, first = np.unique(self._sorting.of_clip[clips], return_index=True)
        order = np.argsort(-self._sorting.typicality(performances), kind="stable") if len(clips) else first
        return list(clips[first[order[: min(SEEDS, -(-len(order) // 2))]]].tolist())

    def _is_whole_cluster(self, component: int) -> bool:
        """Whether clustering found it, and no answer has divided it."""
        sorting, naming = self._sorting, self._naming
        if not len(sorting.classes) <= component < len(sorting.classes) + sorting.cluster_count:
            return False
        seeds = sorting.of_clip[list(naming.answers.clusters)]
        return bool((naming.clusters[seeds[sorting.components[seeds] == component]] == component).all())

    def _smaller_half(self, component: int) -> np.ndarray:
        """By 2-means, from the direction in which its clips differ most. Of a known class, the half further from it."""
        clips = self._free(component)
        performances, of_clip = np.unique(self._sorting.of_clip[clips], return_inverse=True)
        if len(performances) < 2:
            return clips[:0]
        vectors = self._sorting.vectors[performances]
        centred = vectors - vectors.mean(axis=0)
        sides = (centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1] > 0).astype(int)
        sides = refine(vectors, sides, np.full(len(sides), NONE))
        if component < len(self._sorting.classes):
            return np.asarray(clips[sides[of_clip] == sides[(vectors @ self._naming.means[component]).argmin()]])
        return np.asarray(clips[sides[of_clip] == np.bincount(sides, minlength=2).argmin()])

    def _spare_number(self) -> int:
        numbers = (placeholder_number(title) or 0 for title in self._naming.titles)
        return 1 + max(self._sorting.cluster_count, *numbers)
