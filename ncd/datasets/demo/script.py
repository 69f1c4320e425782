"""What happens when and where in an uncut recording. It is known without rendering, and gives the labels.

Points are (x, y) in metres from the yard's middle: x runs to the right of the picture, and y away from the camera.
"""

import math
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from random import Random

RECORDING_FRAMES_PER_SECOND = 10
WALKING, STANDING, WAVING, SITTING, LYING = "walking", "standing", "waving", "sitting", "lying-face-up"
FALL, GET_UP = "fall", "get-up"

IDLE_SHARE = (0.17, 0.23)
SECONDS_PER_VISIT, SECONDS_PER_STOP = 35, 11
SHORTEST_IDLE, SHORTEST_STATE, LONGEST_STATE = 10, 15, 150  # Frames.
METRES_PER_SECOND = (0.75, 0.9)
SHORTEST_WALK = 1.3  # Metres.
EDGE_X = 2.9  # About where a walker leaves a 4:3 picture.
SEAT_Y, BEFORE_SEAT_Y = 1.0, 0.55

Point = tuple[float, float]


@dataclass(frozen=True)
class Span:
    """An action, or the empty scene if `label` is None. Only a walk's `origin` and `target` differ."""

    label: str | None
    frames: int
    origin: Point = (0.0, 0.0)
    target: Point = (0.0, 0.0)


@dataclass(frozen=True)
class Script:
    """The spans follow one another and fill the recording. The first and last are the empty scene."""

    seat: Point
    spans: list[Span]

    def starts(self) -> list[int]:
        """Each span's first frame, and then the recording's length."""
        return list(accumulate((span.frames for span in self.spans), initial=0))


def write_script(seed: int, number: int, seconds: int) -> Script:
    """Recordings are numbered from 1, and every third has no fall. A short one leaves out what does not fit."""
    random = Random(f"{seed}:{number}")
    frames = seconds * RECORDING_FRAMES_PER_SECOND
    idle_frames = round(frames * random.uniform(*IDLE_SHARE))
    seat = (random.uniform(-0.7, 0.7), SEAT_Y)
    visits = int(seconds / SECONDS_PER_VISIT + random.random())
    for count in range(max(4, round(seconds / SECONDS_PER_STOP)), 0, -1):
        stops = _draw_stops(random, count, falls=number % 3 != 0)
        spans = _draw_spans(random, stops, max(1, min(visits, count // 2)), seat)
        action_frames = sum(span.frames for span in spans if span.label)
        if action_frames + idle_frames <= frames:
            break
    spans = _lengthen(random, spans, {STANDING, WAVING, SITTING, LYING}, frames - idle_frames - action_frames)
    spare = frames - sum(span.frames for span in spans)
    return Script(seat, _lengthen(random, spans, {None}, spare))


def _draw_stops(random: Random, count: int, falls: bool) -> list[str]:
    """What the person does between walks. All come up before any comes again, and none comes twice running."""
    stops: list[str] = []
    while len(stops) < count:
        shuffled = sorted((STANDING, WAVING, SITTING), key=lambda _: random.random())
        stops += shuffled[::-1] if stops[-1:] == shuffled[:1] else shuffled
    del stops[count - falls :]
    if falls:
        stops.insert(int(count * random.random()), FALL)
    return stops


def _draw_spans(random: Random, stops: list[str], visits: int, seat: Point) -> list[Span]:
    """Share the stops among visits, which begin and end at the picture's edge. States are at their shortest."""

    def frames(shortest: float, longest: float) -> int:
        return round(random.uniform(shortest, longest) * RECORDING_FRAMES_PER_SECOND)

    def walk(origin: Point, target: Point) -> Span:
        metres = math.dist(origin, target)
        return Span(WALKING, frames(*(metres / speed for speed in METRES_PER_SECOND)), origin, target)

    before_seat = (seat[0], BEFORE_SEAT_Y)
    spans = [Span(None, SHORTEST_IDLE)]
    for first, last in pairwise(len(stops) * visit // visits for visit in range(visits + 1)):
        here = (math.copysign(EDGE_X, random.random() - 0.5), random.uniform(-0.5, 0))
        visit = stops[first:last]
        for stop, following in zip(visit, [*visit[1:], None], strict=True):
            stays = stop != SITTING and spans[-1].label in (STANDING, WAVING) and random.random() < 0.6
            if stays and following == SITTING:
                stays = math.dist(here, before_seat) >= SHORTEST_WALK
            if not stays:
                away_from = [here, before_seat] if following == SITTING else [here]
                spans.append(walk(here, before_seat if stop == SITTING else _draw_spot(random, away_from)))
                here = spans[-1].target
            parts = [(stop, SHORTEST_STATE)]
            if stop == FALL:
                parts = [(FALL, frames(1, 1.5)), (LYING, SHORTEST_STATE), (GET_UP, frames(1.9, 2.6))]
            spans += [Span(label, length, here, here) for label, length in parts]
        edge = (math.copysign(EDGE_X, here[0]), random.uniform(-0.5, 0))
        spans += [walk(here, edge), Span(None, SHORTEST_IDLE)]
    return spans


def _draw_spot(random: Random, away_from: list[Point]) -> Point:
    """A point in full view and clear of the props, a walk away from the given ones or as far as can be."""
    spots = [(random.uniform(-1.3, 1.3), random.uniform(-0.7, 0)) for _ in range(50)]
    return max(spots, key=lambda spot: min(SHORTEST_WALK, *(math.dist(spot, point) for point in away_from)))


def _lengthen(random: Random, spans: list[Span], labels: set[str | None], frames: int) -> list[Span]:
    """Share out `frames` unevenly among the spans with these labels. No action grows past `LONGEST_STATE`."""
    lengths = [span.frames for span in spans]
    weights = {index: 0.05 + random.random() ** 2 for index, span in enumerate(spans) if span.label in labels}
    while frames > 0 and weights:
        (index,) = random.choices(list(weights), list(weights.values()))
        lengths[index] += 1
        frames -= 1
        if spans[index].label and lengths[index] == LONGEST_STATE:
            del weights[index]
    return [replace(span, frames=length) for span, length in zip(spans, lengths, strict=True)]
