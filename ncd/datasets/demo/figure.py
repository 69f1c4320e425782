"""A person's build and clothes, and the solids that flesh out a pose."""

from dataclasses import dataclass

import numpy as np

from ncd.datasets.demo.geometry import Array, pointing, rotate, unit
from ncd.datasets.demo.skeleton import SHOE_CENTRE, SHOE_RADII, SIDES, Leg, Limb, Pose, Trunk
from ncd.datasets.demo.solids import CONE, Solid, ball, cone, random_colour

CLOTH_PATTERN = 0.1
UNTURNED = np.eye(3)


@dataclass(frozen=True)
class Person:
    """`stature`, `girth` and `pace` are factors around 1. Colours are RGB from 0 to 1."""

    stature: float
    girth: float
    pace: float
    skin: Array
    hair: Array
    shirt: Array
    trousers: Array
    shoes: Array
    long_hair: bool
    long_sleeves: bool
    long_trousers: bool


def draw_person(random: np.random.Generator) -> Person:
    tan = random.random()
    return Person(
        stature=random.uniform(0.92, 1.05),
        girth=random.uniform(0.9, 1.18),
        pace=random.uniform(0.88, 1.12),
        skin=(1 - tan) * np.array([0.95, 0.76, 0.64]) + tan * np.array([0.55, 0.36, 0.25]),
        hair=random_colour(random, (0.04, 0.1), (0.3, 0.7), (0.06, 0.24)),
        shirt=random_colour(random, (0, 1), (0.25, 0.85), (0.55, 0.95)),
        trousers=random_colour(random, (0.55, 0.7), (0.05, 0.65), (0.14, 0.45)),
        shoes=random_colour(random, (0, 1), (0, 0.2), (0.8, 0.95) if random.random() < 0.5 else (0.08, 0.2)),
        long_hair=random.random() < 0.35,
        long_sleeves=random.random() < 0.35,
        long_trousers=random.random() < 0.7,
    )


def figure_solids(person: Person, pose: Pose) -> list[Solid]:
    """In the pose's own frame, before scaling by stature."""
    solids = _head(person, pose.trunk) + _torso(person, pose.trunk)
    for arm, leg in zip(pose.arms, pose.legs, strict=True):
        solids += _arm(person, arm) + _leg(person, leg)
    return solids


def _head(person: Person, trunk: Trunk) -> list[Solid]:
    centre, turn = trunk.head, trunk.head_turn

    def part(offset: tuple[float, ...], radii: tuple[float, ...], colour: Array) -> Solid:
        return ball(centre + rotate(turn, offset), turn, radii, colour)

    solids = [
        cone(trunk.neck - rotate(trunk.chest_turn, (0, 0, 0.03)), centre, (0.055, 0.048), person.skin),
        part((0, 0, 0), (0.102, 0.086, 0.122), person.skin),
        part((-0.024, 0, 0.028), (0.106, 0.096, 0.112), person.hair),
        part((0.098, 0, -0.015), (0.022, 0.016, 0.028), person.skin),
        part((0.082, 0, -0.062), (0.011, 0.029, 0.009), person.skin * (0.7, 0.4, 0.45)),
    ]
    solids += [part((0.085, 0.036 * side, 0.018), (0.012, 0.02, 0.013), person.hair / 2) for side in SIDES]
    if person.long_hair:
        solids.append(part((-0.06, 0, -0.06), (0.07, 0.098, 0.15), person.hair))
    return solids


def _torso(person: Person, trunk: Trunk) -> list[Solid]:
    build = np.array([person.girth, person.girth**0.6, 1])
    waist, hips, chest = trunk.waist, trunk.hips_turn, trunk.chest_turn
    ribs = waist + rotate(chest, (0, 0, 0.14))
    shirt = (person.shirt, CLOTH_PATTERN)
    return [
        ball(trunk.pelvis + rotate(hips, (-0.01, 0, 0.01)), hips, build * (0.115, 0.168, 0.13), person.trousers),
        ball(waist, hips, build * (0.11, 0.158, 0.12), *shirt),
        Solid(CONE, ribs, chest * build * (0.11, 0.164, 0.16), *shirt, taper=0.04),
        ball(waist + rotate(chest, (0, 0, 0.29)), chest, build * (0.116, 0.176, 0.125), *shirt),
        ball(waist + rotate(chest, (0, 0, 0.345)), chest, (0.08, 0.215, 0.068), *shirt),
    ]


def _limb(limb: Limb, radii: Array, clothed: Array, bare: Array, hem: float) -> list[Solid]:
    """`radii` `[3]` are at the three joints. Cloth ends `hem` of the way down the upper bone."""
    root, middle, end = radii
    hem_radius = 1.08 * (root + hem * (middle - root))
    swell = limb.middle + 0.3 * (limb.end - limb.middle)
    return [
        ball(limb.root, UNTURNED, root, clothed),
        cone(limb.root, limb.root + hem * (limb.middle - limb.root), (root, hem_radius), clothed, CLOTH_PATTERN),
        cone(limb.root, limb.middle, (0.95 * root, middle), bare),
        ball(limb.middle, UNTURNED, middle, bare),
        cone(limb.middle, swell, (middle, 1.03 * middle), bare),
        cone(swell, limb.end, (1.03 * middle, end), bare),
    ]


def _arm(person: Person, arm: Limb) -> list[Solid]:
    radii = person.girth * np.array([0.056, 0.041, 0.03])
    solids = _limb(arm, radii, person.shirt, person.shirt if person.long_sleeves else person.skin, hem=0.55)
    along = unit(arm.end - arm.middle)
    return [*solids, ball(arm.end + 0.05 * along, pointing(along), (0.036, 0.042, 0.082), person.skin)]


def _leg(person: Person, leg: Leg) -> list[Solid]:
    radii = person.girth * np.array([0.088, 0.058, 0.04])
    solids = _limb(leg, radii, person.trousers, person.trousers if person.long_trousers else person.skin, hem=0.7)
    shoe = ball(leg.end + rotate(leg.foot_turn, SHOE_CENTRE), leg.foot_turn, SHOE_RADII, person.shoes)
    return [*solids, ball(leg.end, UNTURNED, 0.046, person.shoes), shoe]
