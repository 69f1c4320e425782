"""Which clips to ask about next, and how often the answers so far could have been foretold."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from ncd.datasets.answers import Answers
from ncd.methods.open_world.naming import LEFT_OUT, Naming
from ncd.methods.open_world.sorting import NONE, Label, Sorting
from ncd.methods.oracle import Oracle

FOLDS = 4
ROUNDING = 1e-5


def questions(naming: Naming) -> list[int]:
    """Rows to label, best first: one of each unnamed cluster, then of each part unlike its cluster."""
    sorting, placed = naming.sorting, naming.placed
    unnamed = [np.flatnonzero(placed == number) for number, name in enumerate(naming.names) if name is None]
    doubts = []
    for part in np.unique(sorting.parts[(sorting.labels == NONE) & (placed != LEFT_OUT)]):
        inside = (sorting.parts == part) & (placed != LEFT_OUT)
        component = placed == np.bincount(placed[inside]).argmax()
        inside &= component
        if inside.sum() > 1 and (rest := component & ~inside).any() and not naming.is_pinned[inside].any():
            doubt = np.sqrt(inside.sum()) * (1 - sorting.similarity_between(rest, inside))
            doubts.append((doubt, np.flatnonzero(inside)))
    sets = [*unnamed, *(inside for _, inside in sorted(doubts, key=lambda doubt: -doubt[0]))]
    performances = [_most_typical(sorting, members) for members in sets if len(members)]
    # A view may have been left out or labelled apart from the others.
    rows = [np.flatnonzero((sorting.of_clip == at) & (naming.components == placed[at])) for at in performances]
    return list(dict.fromkeys(int(views[0]) for views in rows if len(views)))


def _most_typical(sorting: Sorting, members: np.ndarray) -> int:
    """Two members are equally typical, and rounding must not choose between them."""
    typicality = sorting.typicality(members)
    return int(members[np.argmax(typicality > typicality.max() - ROUNDING)])


def close_calls(naming: Naming, count: int) -> list[tuple[int, Label]]:
    """Rows that nearly went to another class or cluster, the closest first, each with that one's title."""
    titles, unsaid = np.unique(list(map(str, naming.titles)), return_inverse=True)[1], np.flatnonzero(~naming.is_pinned)
    placed, cosines = naming.placed[unsaid], naming.cosines[unsaid]
    rivals = np.where((titles[placed, None] == titles) | (naming.sizes == 0), -np.inf, cosines)
    margins = cosines[np.arange(len(unsaid)), placed] - rivals.max(axis=1)
    return [
        (int(naming.sorting.first_clips[unsaid[at]]), naming.titles[rivals[at].argmax()])
        for at in np.argsort(margins, kind="stable")[:count]
        if np.isfinite(margins[at])
    ]


def held_out_checks(naming: Naming, left_out_classes: np.ndarray) -> dict[Label, list[bool]]:
    """For each class, whether each of its labelled performances is recognised without the labels of its group.

    A mistake also counts against the class that was guessed, or one that swallows others would look perfect.
    The dataset's labels count by `left_out_classes`. The clips that name a cluster do not: they are picked as typical.
    """
    sorting, answers, checks = naming.sorting, naming.answers, defaultdict(list)

    def check(name: Label, guess: Label | None) -> None:
        checks[name].append(name == guess)
        if guess is not None and guess != name:
            checks[guess].append(False)

    for row in sorting.first_clips[(left_out_classes[sorting.first_clips] != NONE)].tolist():
        if row not in answers.clips:
            check(naming.titles[sorting.labels[sorting.of_clip[row]]], naming.titles[left_out_classes[row]])
    rows = np.array([row for row in answers.clips if row in naming.own], int)
    performances = sorting.of_clip[rows]
    groups = sorting.groups[performances]
    folds = np.unique(groups if len(set(groups)) > 1 else performances, return_inverse=True)[1] % FOLDS
    for fold in np.unique(folds):
        hidden = set(rows[folds == fold].tolist())
        without = Naming(sorting, replace(answers, clips={r: n for r, n in answers.clips.items() if r not in hidden}))
        classes = set(without.classes)
        for row in {sorting.of_clip[row]: row for row in sorted(hidden)}.values():
            if answers.clips[row] in classes:
                check(answers.clips[row], without.names[without.components[row]])
    return checks


def ask_oracle(sorting: Sorting, oracle: Oracle, labels_per_class: float) -> Answers[int]:
    """Do as a person would: name each cluster by one clip, then follow the suggestions while they are worth it."""
    labels: dict[int, Label] = {}
    asked: set[int] = set()
    while True:
        naming = Naming(sorting, Answers(labels))
        row = next((row for row in questions(naming) if row not in asked), None)
        # The budget follows the new classes named so far, since their true number is hidden.
        budget = labels_per_class * len(set(labels.values()) - set(sorting.classes))
        if row is None or (naming.names[naming.components[row]] is not None and len(labels) + 1 > budget):
            return Answers(labels)
        asked.add(row)
        if (name := oracle.ask(row)) is not None:
            labels[row] = name
