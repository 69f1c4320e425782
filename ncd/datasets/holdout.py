"""Which clips train and which are held out. This depends on neither the seed nor the novel classes."""

from collections import Counter, defaultdict
from typing import TypeVar

from ncd.datasets.clips import TEST, TRAIN, Annotation
from ncd.datasets.names import match_names, natural_order
from ncd.datasets.settings import SplitParams
from ncd.errors import NcdError

Item = TypeVar("Item")
Sides = tuple[list[Annotation], list[Annotation]]


def hold_out(clips: list[Annotation], params: SplitParams) -> Sides:
    """The training clips and the held-out ones."""
    if params.test_groups:
        training, test = _by_name(clips, params)
    elif is_listed(clips):
        training, test = _by_lists(clips, params.fold)
    else:
        training, test = _by_share(clips, params.test_share, params.fold)
    if params.evaluate_on == "validation":
        return _by_share(training, params.validation_share, fold=1)
    return training, test


def last_groups(clips: list[Annotation], share: float) -> list[Annotation]:
    """The clips of about that share of the groups, from the end of their order, leaving each class some."""
    return _by_share(clips, 1 - share, fold=1)[0] if share else []


def is_listed(clips: list[Annotation]) -> bool:
    """Whether the dataset brings its own train and test subsets."""
    return any(any(clip.subsets) for clip in clips)


def _by_name(clips: list[Annotation], params: SplitParams) -> Sides:
    groups = {group for clip in clips for group in clip.groups}
    named = set(match_names(params.test_groups, groups, "split.test_groups", "group"))
    sets = tied_sets(clips)
    chosen = {n for n, tied in enumerate(sets) if any(named.intersection(clip.groups) for clip in tied)}
    return _sides(sets, chosen)


def _by_lists(clips: list[Annotation], fold: int) -> Sides:
    subsets = {clip.key: clip.subsets[fold - 1] if fold <= len(clip.subsets) else "" for clip in clips}
    if not any(subsets.values()):
        first = min(n for clip in clips for n, subset in enumerate(clip.subsets, start=1) if subset)
        raise NcdError(f"split.fold: the dataset's own train and test subsets have no fold {fold}; use {first}")
    if not all(subsets.values()):
        # A clip that the lists leave open goes with the clips it is tied to.
        for tied in tied_sets(clips):
            side = TEST if any(subsets[clip.key] == TEST for clip in tied) else TRAIN
            subsets.update({clip.key: side for clip in tied if not subsets[clip.key]})
    return (
        [clip for clip in clips if subsets[clip.key] == TRAIN],
        [clip for clip in clips if subsets[clip.key] == TEST],
    )


def _by_share(clips: list[Annotation], share: float, fold: int) -> Sides:
    """Hold out a block of the groups that span classes, then fill each class's share from its own groups."""
    if not share:
        return clips, []
    sets = sorted(tied_sets(clips), key=_order)
    classes = [{clip.label for clip in tied if clip.label} for tied in sets]
    sets_by_class = defaultdict(list)
    for position, labels in enumerate(classes):
        for label in labels:
            sets_by_class[label].append(position)

    spanning = [position for position, labels in enumerate(classes) if len(labels) > 1]
    chosen = set(_block(spanning, _share_of(len(spanning), share), fold))
    for positions in sets_by_class.values():
        own = [position for position in positions if len(classes[position]) == 1]
        missing = _share_of(len(positions), share) - len(chosen.intersection(positions))
        chosen.update(_block(own, missing, fold))
    _put_classes_on_both_sides(chosen, classes, sets_by_class)
    return _sides(sets, chosen)


def _order(tied: list[Annotation]) -> tuple[list[str | int], str]:
    """Without groups, paths give the order: neighbouring files often come from the same source."""
    names = {group for clip in tied for group in clip.groups} or {clip.path for clip in tied}
    return min(map(natural_order, names))


def _share_of(count: int, share: float) -> int:
    """Rounded down, as UCF101 tests on 7 of 25 groups, but leaving neither side empty."""
    return min(max(int(count * share + 1e-9), 1), count - 1)


def _block(items: list[Item], size: int, fold: int) -> list[Item]:
    """The `fold`th run of `size` items, wrapping around."""
    size = min(size, len(items))
    return [items[((fold - 1) * size + offset) % len(items)] for offset in range(size)]


def _put_classes_on_both_sides(chosen: set[int], classes: list[set[str]], sets_by_class: dict[str, list[int]]) -> None:
    """Mend classes that only some groups show. Training comes first, because a class cannot do without it."""
    training_sets = Counter(label for n, labels in enumerate(classes) if n not in chosen for label in labels)
    for label, positions in sorted(sets_by_class.items()):
        if not training_sets[label]:
            chosen.remove(positions[-1])
            training_sets.update(classes[positions[-1]])
    for _, positions in sorted(sets_by_class.items()):
        if chosen.isdisjoint(positions):
            for position in positions:
                if all(training_sets[label] > 1 for label in classes[position]):
                    chosen.add(position)
                    training_sets.subtract(classes[position])
                    break


def _sides(sets: list[list[Annotation]], chosen: set[int]) -> Sides:
    return (
        [clip for position, tied in enumerate(sets) if position not in chosen for clip in tied],
        [clip for position, tied in enumerate(sets) if position in chosen for clip in tied],
    )


def tied_sets(clips: list[Annotation]) -> list[list[Annotation]]:
    """Join clips that share a group, a performance or a recording, directly or through other clips.

    The sets are in the order of their first clips.
    """
    parents = list(range(len(clips)))

    def leader(position: int) -> int:
        while parents[position] != position:
            parents[position] = parents[parents[position]]
            position = parents[position]
        return position

    for names_by_clip in (
        [clip.groups for clip in clips],
        [clip.performances for clip in clips],
        [[clip.recording] for clip in clips],
    ):
        first_with_name: dict[str, int] = {}
        for position, names in enumerate(names_by_clip):
            for name in names:
                if (first := first_with_name.setdefault(name, position)) != position:
                    parents[leader(position)] = leader(first)

    sets = defaultdict(list)
    for position, clip in enumerate(clips):
        sets[leader(position)].append(clip)
    return list(sets.values())
