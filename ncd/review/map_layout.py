"""Where the map's dots and captions go, and the colour of each class and cluster."""

from dataclasses import dataclass

import numpy as np

from ncd.review.findings import Findings, Point

MAP_SIDE = 480
MARGIN = 30
MAX_CAPTIONS = 20
CAPTION_WIDTH, CAPTION_HEIGHT = 70, 16
CLUSTER_COLOURS = ("#e8590c", "#7048e8", "#0ca678", "#d6336c", "#1c7ed6", "#c99700", "#ae3ec9", "#5c940d")
GOLDEN_ANGLE = 137.5


@dataclass(frozen=True)
class Place:
    x: float
    y: float


@dataclass(frozen=True)
class MapLayout:
    dots: list[tuple[Point, Place]]
    captions: dict[int, Place]  # by component
    radius: float
    side: int = MAP_SIDE


def colours(findings: Findings) -> list[str]:
    """By component. Known classes are muted, so that the new clusters stand out."""
    known = [f"hsl({(210 + at * GOLDEN_ANGLE) % 360:.0f} 20% 62%)" for at in range(len(findings.known))]
    further = [
        f"hsl({at * GOLDEN_ANGLE % 360:.0f} 68% 42%)" for at in range(len(CLUSTER_COLOURS), len(findings.clusters))
    ]
    return [*known, *CLUSTER_COLOURS[: len(findings.clusters)], *further]


def map_layout(findings: Findings) -> MapLayout | None:
    if not findings.points:
        return None
    places = np.array([(point.x, point.y) for point in findings.points], float)
    places -= (places.min(axis=0) + places.max(axis=0)) / 2
    places = (places * (MAP_SIDE - 2 * MARGIN) / np.ptp(places, axis=0).clip(min=1e-9) + MAP_SIDE / 2).round(1)
    components = np.array([point.component for point in findings.points])
    captions: dict[int, Place] = {}
    for component in sorted(set(components.tolist()), key=lambda at: (at < len(findings.known), at)):
        x, y = np.median(places[components == component], axis=0).tolist()
        place = Place(min(max(x, CAPTION_WIDTH), MAP_SIDE - CAPTION_WIDTH), y - CAPTION_HEIGHT)
        if len(captions) < MAX_CAPTIONS and not any(_overlap(place, other) for other in captions.values()):
            captions[component] = place
    dots = [(point, Place(x, y)) for point, (x, y) in zip(findings.points, places.tolist(), strict=True)]
    return MapLayout(dots, captions, radius=4 if len(dots) < 600 else 2.5)


def _overlap(first: Place, second: Place) -> bool:
    return abs(first.x - second.x) < CAPTION_WIDTH and abs(first.y - second.y) < CAPTION_HEIGHT
