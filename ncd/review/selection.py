"""Which clusters, classes and clips are shown. Their number is bounded, whatever the dataset's size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ncd.review.findings import Findings

MAX_CLUSTERS = 150
MAX_KNOWN_CLASSES = 200
MAX_SUGGESTIONS = 48
# Previews for all of the cards together, and the most that one card gets.
CLUSTER_PREVIEWS, PREVIEWS_PER_CLUSTER = 450, 6
KNOWN_PREVIEWS, PREVIEWS_PER_KNOWN_CLASS = 200, 3


@dataclass(frozen=True)
class Examples:
    typical: list[str]
    doubtful: list[str]  # ending with the most doubtful


@dataclass(frozen=True)
class Selection:
    clusters: dict[int, Examples]  # by position in the findings
    known: dict[int, Examples]
    suggestions: list[str]

    @property
    def cards(self) -> list[Examples]:
        return [*self.clusters.values(), *self.known.values()]

    @property
    def keys(self) -> list[str]:
        shown = [key for examples in self.cards for key in (*examples.typical, *examples.doubtful)]
        return list(dict.fromkeys([*shown, *self.suggestions]))


def select(findings: Findings, performances: Mapping[str, int]) -> Selection:
    # Unnamed clusters win a place first, so that any number of clusters can be named in turns.
    clusters = sorted(range(len(findings.clusters)), key=lambda at: findings.clusters[at].name is not None)[
        :MAX_CLUSTERS
    ]
    known = sorted(range(len(findings.known)), key=lambda at: -len(findings.known[at].recognised))[:MAX_KNOWN_CLASSES]
    per_cluster = min(PREVIEWS_PER_CLUSTER, CLUSTER_PREVIEWS // max(len(clusters), 1))
    per_class = min(PREVIEWS_PER_KNOWN_CLASS, KNOWN_PREVIEWS // max(len(known), 1))
    return Selection(
        {at: _examples(findings.clusters[at].clips, per_cluster, performances) for at in sorted(clusters)},
        {at: _examples(findings.known[at].recognised, per_class, performances) for at in sorted(known)},
        findings.suggestions[:MAX_SUGGESTIONS],
    )


def _examples(clips: Sequence[str], count: int, performances: Mapping[str, int]) -> Examples:
    # Synchronous views are equally typical, and would fill a card with one performance.
    distinct = list({performances.get(key, key): key for key in clips}.values())
    count = min(count, len(distinct))
    # At most the first half counts as typical, since only a label there speaks for the whole cluster.
    return Examples(distinct[: count - count // 2], distinct[len(distinct) - count // 2 :])
