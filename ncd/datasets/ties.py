"""Which clips must stay on the same side of a split."""

from collections import defaultdict

from ncd.datasets.annotations import Annotation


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
