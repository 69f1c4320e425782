"""One performance as a 3D scene, ready for the three cameras."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from ncd.datasets.demo.actions import BOX_DISTANCE, BOX_HALF_SIZE, MOTIONS, SEAT_HEIGHT
from ncd.datasets.demo.cameras import Camera, draw_cameras
from ncd.datasets.demo.figure import Person, draw_person, figure_solids
from ncd.datasets.demo.geometry import Array, rotate, rotation, vector
from ncd.datasets.demo.place import Place, draw_place
from ncd.datasets.demo.plan import ACTIONS, FRAMES_PER_SECOND
from ncd.datasets.demo.solids import Solid, block, random_colour

# Separate random streams, so that what one action draws cannot shift anything else.
PERSON_STREAM, PLACE_STREAM, STAGING_STREAM, MOTION_STREAM = range(4)


@dataclass(frozen=True)
class Spot:
    """A point `[3]` on the ground and a heading in radians."""

    position: Array
    heading: float


@dataclass(frozen=True)
class Staging:
    """All that changes from take to take apart from the action. `seconds` `[T]` is 0 in mid-clip."""

    seconds: Array
    mark: Spot
    seat: Spot
    box: Spot
    seat_colour: Array
    box_colour: Array
    sun_bearing: float
    cameras: dict[str, Camera]
    noise_seed: int


@dataclass(frozen=True)
class Take:
    """Solids are in world coordinates. `figure_shadow` `[T]`, from 0 to 1, weakens the figure's shadow."""

    place: Place
    staging: Staging
    figure: list[Solid]
    props: list[Solid]
    figure_shadow: Array | None = None


def build_take(seed: int, subject: int, action: str) -> Take:
    person, place = draw_subject(seed, subject)
    number = ACTIONS.index(action)
    staging = draw_staging(np.random.default_rng([seed, STAGING_STREAM, subject, number]))
    style = np.random.default_rng([seed, MOTION_STREAM, subject, number])
    pose = MOTIONS[action](style, person.pace * staging.seconds)

    def put(solids: list[Solid], spot: Spot) -> list[Solid]:
        return [solid.moved(person.stature * rotation(spot.heading), spot.position) for solid in solids]

    spot = _performer_spot(action, staging, person)
    box_centre, box_spot = (vector(0, 0, BOX_HALF_SIZE[2]), staging.box) if pose.box is None else (pose.box, spot)
    box = box_solid(box_centre, staging.box_colour)
    props = put(stool(staging.seat_colour), staging.seat) + put([box], box_spot)
    return Take(place, staging, put(figure_solids(person, pose), spot), props)


@lru_cache(maxsize=4)
def draw_subject(seed: int, subject: int) -> tuple[Person, Place]:
    return (
        draw_person(np.random.default_rng([seed, PERSON_STREAM, subject])),
        draw_place(np.random.default_rng([seed, PLACE_STREAM, subject])),
    )


def draw_staging(random: Generator) -> Staging:
    """The performer's lane passes on one side of the yard's middle, and the props stand on the other."""
    frames = int(random.integers(2 * FRAMES_PER_SECOND, 3 * FRAMES_PER_SECOND, endpoint=True))
    seconds = (np.arange(frames) - (frames - 1) / 2) / FRAMES_PER_SECOND
    heading = random.uniform(0, 2 * np.pi)
    lane = rotation(heading)
    side, end = random.choice((-1, 1), 2)
    # The seat mirrors the mark, so a sitter is no nearer to the middle of the frame than anyone else.
    mark = rotate(lane, (-end * random.uniform(0.05, 0.2), -side * random.uniform(0.38, 0.42), 0))
    box = rotate(lane, (-end * random.uniform(0.5, 0.6), side * 0.38, 0))
    away_from_box = heading + (np.pi if end < 0 else 0)
    return Staging(
        seconds=seconds,
        mark=Spot(mark, heading),
        seat=Spot(-mark, away_from_box + random.uniform(-1.5, 1.5)),
        box=Spot(box, np.arctan2(box[1] - mark[1], box[0] - mark[0])),
        seat_colour=random_colour(random, (0.04, 0.1), (0.2, 0.6), (0.3, 0.55)),
        box_colour=random_colour(random, (0.07, 0.11), (0.4, 0.55), (0.7, 0.85)),
        sun_bearing=random.uniform(0, 2 * np.pi),
        cameras=draw_cameras(random, seconds, lane[:, 0]),
        noise_seed=int(random.integers(2**32)),
    )


def _performer_spot(action: str, staging: Staging, person: Person) -> Spot:
    """The performer goes to the props, never the props to the performer."""
    if action == "sitting":
        return staging.seat
    if action == "pick-and-drop":
        step_back = rotate(rotation(staging.box.heading), (-person.stature * BOX_DISTANCE, 0, 0))
        return Spot(staging.box.position + step_back, staging.box.heading)
    return staging.mark


def box_solid(centre: Array, colour: Array) -> Solid:
    return block(centre, np.eye(3), BOX_HALF_SIZE, colour, pattern=0.06)


def stool(colour: Array) -> list[Solid]:
    top = block(vector(0, 0, SEAT_HEIGHT - 0.02), np.eye(3), (0.17, 0.19, 0.02), colour, pattern=0.1)
    half_height = SEAT_HEIGHT / 2 - 0.02
    legs = [
        block(vector(x, y, half_height), np.eye(3), (0.018, 0.018, half_height), colour)
        for x in (-0.14, 0.14)
        for y in (-0.16, 0.16)
    ]
    return [top, *legs]
