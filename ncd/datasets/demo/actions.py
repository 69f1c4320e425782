"""The ten actions. Each maps times `[T]` in seconds to a pose, in a style drawn from `random`."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ncd.datasets.demo.geometry import Array, ease, rotate, rotation, vector, wander
from ncd.datasets.demo.skeleton import SHIN, SIDES, THIGH, Leg, Limb, Pose, Trunk, arm, leg

SEAT_HEIGHT = 0.44
BOX_HALF_SIZE = np.array([0.13, 0.17, 0.14])
BOX_DISTANCE = 0.42  # From the feet of someone about to pick it up.
GRAVITY = 9.81


def _cycles(random: Generator, seconds: Array, slowest_hertz: float, fastest_hertz: float) -> Array:
    """Repetitions done so far, from a random phase and at a slightly uneven rate."""
    hertz = random.uniform(slowest_hertz, fastest_hertz)
    return hertz * seconds + random.random() + wander(random, seconds, 0.06)


def _glance(random: Generator, seconds: Array) -> Array:
    return rotation(wander(random, seconds, 0.55, 0.25), 0.05 + wander(random, seconds, 0.16))


def _upright(random: Generator, seconds: Array, pelvis: Array, lean: Array | float = 0.0) -> Trunk:
    """A trunk that sways and looks around."""
    hips = rotation(wander(random, seconds, 0.06), 0.8 * lean)
    chest = rotation(wander(random, seconds, 0.12), lean + wander(random, seconds, 0.04), wander(random, seconds, 0.04))
    return Trunk(pelvis, hips, chest, rotation(pitch=0.7 * lean) @ _glance(random, seconds))


def _standing_pelvis(random: Generator, seconds: Array) -> Array:
    return vector(wander(random, seconds, 0.02), wander(random, seconds, 0.04, 0.25), 0.932)


def _planted_legs(random: Generator, trunk: Trunk) -> list[Leg]:
    width, stagger, splay = random.uniform(0.1, 0.17), random.uniform(-0.06, 0.06), random.uniform(0.1, 0.35)
    return [
        leg(trunk, side, vector(stagger * side, width * side, 0), rotation(splay * side), (1, 0.3 * side, 0))
        for side in SIDES
    ]


def _resting_arms(random: Generator, seconds: Array, trunk: Trunk) -> list[Limb]:
    """Hanging, on the hips, clasped in front or clasped behind."""
    wrists = ((0.04, 0.25, -0.19), (0.03, 0.19, -0.02), (0.17, 0.07, -0.09), (-0.16, 0.07, -0.12))
    forward, outward, up = wrists[random.choice(4, p=(0.55, 0.15, 0.15, 0.15))]
    arms = []
    for side in SIDES:
        offset = vector(forward + wander(random, seconds, 0.03), outward * side, up)
        arms.append(arm(trunk, side, trunk.waist + rotate(trunk.chest_turn, offset), (-1, 0.8 * side, 0)))
    return arms


def _grip(box: Array, side: int) -> Array:
    return box + vector(-0.05, (BOX_HALF_SIZE[1] + 0.025) * side, 0.08)


def standing(random: Generator, seconds: Array) -> Pose:
    trunk = _upright(random, seconds, _standing_pelvis(random, seconds), random.uniform(-0.03, 0.08))
    return Pose(trunk, _resting_arms(random, seconds, trunk), _planted_legs(random, trunk))


def sitting(random: Generator, seconds: Array) -> Pose:
    pelvis = vector(np.zeros_like(seconds), 0, SEAT_HEIGHT + 0.09)
    lean = random.uniform(-0.05, 0.45)
    trunk = _upright(random, seconds, pelvis, lean + wander(random, seconds, 0.06))
    width, hands_apart = random.uniform(0.1, 0.24), random.uniform(0.05, 0.18)
    arms, legs = [], []
    for side in SIDES:
        sole = vector(random.uniform(0.32, 0.62), width * side, 0)
        legs.append(leg(trunk, side, sole, rotation(0.2 * side), (1, 0.2 * side, 1)))
        lap = pelvis + vector(0.22 + 0.3 * lean + wander(random, seconds, 0.04), hands_apart * side, 0.11)
        arms.append(arm(trunk, side, lap, (-1, 0.6 * side, -0.5)))
    return Pose(trunk, arms, legs)


def _lying_trunk(random: Generator, seconds: Array, pitch: float, chest_lift: float, head: Array) -> Trunk:
    breath = np.sin(2 * np.pi * _cycles(random, seconds, 0.25, 0.4))
    chest = rotation(pitch=pitch - np.sign(pitch) * (chest_lift + 0.012 * breath))
    return Trunk(vector(0, 0, 0.12 + 0.003 * breath), rotation(pitch=pitch), chest, chest @ head)


def lying_face_up(random: Generator, seconds: Array) -> Pose:
    """The head points to -x. Hands rest beside the body, on the belly or by the head; a knee may be up."""
    trunk = _lying_trunk(random, seconds, -np.pi / 2, 0.0, _glance(random, seconds))
    wrists = ((0.02, random.uniform(0.27, 0.42), 0.045), (-0.16, 0.1, 0.26), (-0.72, 0.17, 0.05))
    x, y, z = wrists[random.choice(3, p=(0.55, 0.25, 0.2))]
    arms, legs = [], []
    for side in SIDES:
        wrist = vector(x + wander(random, seconds, 0.025), y * side, z)
        arms.append(arm(trunk, side, wrist, (0, side, 0.05)))
        knee_is_up = random.random() < 0.25
        sole = vector(0.58 if knee_is_up else 0.85, random.uniform(0.1, 0.2) * side, 0)
        foot = rotation(pitch=0 if knee_is_up else -1.15) @ rotation(roll=wander(random, seconds, 0.2))
        legs.append(leg(trunk, side, sole, foot, (0, 0.2 * side, 1)))
    return Pose(trunk, arms, legs)


def lying_face_down(random: Generator, seconds: Array) -> Pose:
    """The head points to +x. Hands rest beside the body or by the head; a shin may be up."""
    head = rotation(random.uniform(-0.7, 0.7) + wander(random, seconds, 0.2), -0.2)
    trunk = _lying_trunk(random, seconds, np.pi / 2, random.uniform(0, 0.14), head)
    x, y = (-0.02, random.uniform(0.27, 0.42)) if random.random() < 0.45 else (0.76, random.uniform(0.2, 0.3))
    arms, legs = [], []
    for side in SIDES:
        wrist = vector(x + wander(random, seconds, 0.025), y * side, 0.045)
        arms.append(arm(trunk, side, wrist, (0, side, 0.05)))
        raised = 0.9 + wander(random, seconds, 0.25) if random.random() < 0.15 else np.zeros_like(seconds)
        sole = vector(-THIGH - SHIN * np.cos(raised), random.uniform(0.1, 0.2) * side, SHIN * np.sin(raised))
        foot = rotation(pitch=2.7 + raised, roll=wander(random, seconds, 0.2))
        legs.append(leg(trunk, side, sole, foot, (0, 0, -1)))
    return Pose(trunk, arms, legs)


def _gait(random: Generator, seconds: Array, lean: float) -> tuple[Trunk, list[Leg], Array]:
    """Walk through the origin at time 0. The third result `[T]` is 1 when the left foot leads, -1 behind."""
    stance = 0.6  # The share of a stride that a foot spends on the ground.
    hertz, stride, phase = random.uniform(0.72, 0.88), random.uniform(0.78, 1.02), random.random()
    cycles = hertz * seconds + phase
    swing = np.cos(2 * np.pi * cycles)
    height = 0.915 + 0.018 * np.cos(4 * np.pi * (cycles - stance / 2))
    pelvis = vector(stride * hertz * seconds, 0.022 * np.sin(2 * np.pi * cycles), height)
    head = rotation(wander(random, seconds, 0.3, 0.25), 0.1)
    trunk = Trunk(pelvis, rotation(-0.1 * swing), rotation(0.08 * swing, lean), head)
    legs = []
    for side, delay in zip(SIDES, (0.0, 0.5), strict=True):
        steps, part = np.divmod(cycles + delay, 1)
        airborne = np.clip((part - stance) / (1 - stance), 0, 1)
        forward = stride * (steps - delay - phase + 0.27 + ease(airborne))
        heel_to_toe = np.interp(part, (0, 0.12, 0.38, 0.66, 0.92, 1), (-0.25, 0, 0, 0.85, -0.1, -0.25))
        sole = vector(forward, 0.085 * side, 0.05 * np.sin(np.pi * airborne))
        legs.append(leg(trunk, side, sole, rotation(0.1 * side, heel_to_toe), (1, 0.05 * side, 0)))
    return trunk, legs, swing


def walking(random: Generator, seconds: Array) -> Pose:
    trunk, legs, swing = _gait(random, seconds, random.uniform(0, 0.1))
    amplitude = random.uniform(0.15, 0.45)
    arms = []
    for side in SIDES:
        angle = 0.1 - side * amplitude * swing
        span = 0.53 - 0.06 * np.maximum(angle, 0)
        offset = vector(span * np.sin(angle), 0.06 * side, -span * np.cos(angle))
        arms.append(arm(trunk, side, trunk.shoulder(side) + offset, (-1, 0.2 * side, 0)))
    return Pose(trunk, arms, legs)


def carrying(random: Generator, seconds: Array) -> Pose:
    trunk, legs, _ = _gait(random, seconds, random.uniform(-0.08, 0.04))
    box = trunk.pelvis + vector(random.uniform(0.28, 0.35), 0, random.uniform(0.05, 0.28))
    return Pose(trunk, [arm(trunk, side, _grip(box, side), (-1, 0.4 * side, -1)) for side in SIDES], legs, box)


def push_up(random: Generator, seconds: Array) -> Pose:
    """The straight body pivots on the toes or, in one take of four, on the knees."""
    on_knees = random.random() < 0.25
    pivot, to_pelvis = (vector(-0.44, 0, 0.07), THIGH) if on_knees else (vector(-0.8, 0, 0.2), THIGH + SHIN)
    to_shoulders = to_pelvis + 0.485
    lowered = 0.5 + 0.5 * np.cos(2 * np.pi * _cycles(random, seconds, 0.5, 0.85))
    slope = np.arcsin((0.56 - random.uniform(0.2, 0.33) * lowered - pivot[2]) / to_shoulders)
    body = rotation(pitch=np.pi / 2 - slope)
    head = body @ rotation(wander(random, seconds, 0.15), -random.uniform(0.1, 0.5))
    trunk = Trunk(pivot + rotate(body, (0, 0, to_pelvis - 0.002)), body, body, head)
    width, flare = random.uniform(0.24, 0.34), random.uniform(0.4, 1.4)
    hands_x = pivot[0] + to_shoulders - 0.1
    arms = [arm(trunk, side, vector(hands_x, width * side, 0.045), (-1, flare * side, 0.3)) for side in SIDES]
    x, z, foot_pitch = (-0.8, 0.2, 2.9) if on_knees else (-0.8, 0.0, 1.35)
    legs = [leg(trunk, side, vector(x, 0.09 * side, z), rotation(pitch=foot_pitch), (0, 0, -1)) for side in SIDES]
    return Pose(trunk, arms, legs)


def waving(random: Generator, seconds: Array) -> Pose:
    """One hand or both, anywhere from beside the face to above the head."""
    still = standing(random, seconds)
    waving_sides = ((1,), (-1,), SIDES)[random.choice(3, p=(0.3, 0.45, 0.25))]
    height, amplitude = random.uniform(0, 1), random.uniform(0.3, 0.6)
    sweep = amplitude * np.sin(2 * np.pi * _cycles(random, seconds, 1.0, 1.8))
    upper_arm_angle, forearm_angle = 1.7 - 1.0 * height + 0.35 * sweep, 0.15 + sweep  # From the vertical.
    outward = 0.26 * np.sin(upper_arm_angle) + 0.25 * np.sin(forearm_angle)
    up = 0.26 * np.cos(upper_arm_angle) + 0.25 * np.cos(forearm_angle)
    trunk = still.trunk
    arms = [
        arm(trunk, side, trunk.shoulder(side) + vector(0.14, outward * side, up), (0.2, side, -1))
        if side in waving_sides
        else resting
        for side, resting in zip(SIDES, still.arms, strict=True)
    ]
    return Pose(trunk, arms, still.legs)


def leg_exercise(random: Generator, seconds: Array) -> Pose:
    """Knee raises, front kicks or side raises, on alternate legs."""
    style, effort = random.integers(3), random.uniform(0.65, 1.0)
    beat = np.sin(2 * np.pi * _cycles(random, seconds, 0.42, 0.65))
    pelvis = vector(0, -0.06 * beat, 0.93)
    lean = rotation(pitch=-0.14 * (style == 1) * beat**2, roll=(0.2 if style == 2 else 0.04) * beat)
    trunk = Trunk(pelvis, lean, lean, _glance(random, seconds))
    legs = []
    for side in SIDES:
        lift = effort * np.maximum(side * beat, 0) ** 1.5
        travel, tilt = (
            (vector(0.22 * lift, 0, 0.48 * lift), rotation(pitch=0.5 * lift)),
            (0.85 * vector(np.sin(1.25 * lift), 0, 1 - np.cos(1.25 * lift)), rotation(pitch=-0.9 * lift)),
            (
                0.85 * vector(0, side * np.sin(0.7 * lift), 1 - np.cos(0.7 * lift)),
                rotation(roll=side * lift / 2),
            ),
        )[style]
        legs.append(leg(trunk, side, vector(0, 0.1 * side, 0) + travel, tilt, (1, 0.1 * side, 0.6)))
    return Pose(trunk, _resting_arms(random, seconds, trunk), legs)


def pick_and_drop(random: Generator, seconds: Array) -> Pose:
    """Squat or stoop for the box, stand up with it, then set it down or let it fall."""
    since_grasp = seconds - seconds[0] - random.uniform(0.25, 0.6)
    rise = random.uniform(0.7, 0.85)
    since_top = since_grasp - rise - random.uniform(0.05, 0.2)
    lets_fall, squat = random.random() < 0.5, random.random()
    held_height = 0.85
    bent = ease(1 + since_grasp / rise) - ease(since_grasp / rise)
    if lets_fall:
        since_release = since_top
        height = held_height * ease(since_grasp / rise) - GRAVITY / 2 * np.maximum(since_release, 0) ** 2
    else:
        since_release = since_top - rise
        bent += ease(since_top / rise) - ease(since_release / rise)
        height = held_height * (ease(since_grasp / rise) - ease(since_top / rise))
    box = vector(BOX_DISTANCE, 0, BOX_HALF_SIZE[2] + np.maximum(height, 0))
    pelvis = vector(-0.19 * bent, 0, 0.93 - (0.24 + 0.22 * squat) * bent)
    trunk = _upright(random, seconds, pelvis, 0.06 + (1.48 - 0.45 * squat) * bent)
    holding = (ease(1 + since_grasp / 0.6) - ease(since_release / 0.5))[:, None]
    within_reach = vector(BOX_DISTANCE, 0, BOX_HALF_SIZE[2] + held_height * (1 - bent))
    arms = []
    for side in SIDES:
        hanging = trunk.shoulder(side) + vector(0.04, 0.06 * side, -0.53)
        wrist = holding * _grip(within_reach, side) + (1 - holding) * hanging
        arms.append(arm(trunk, side, wrist, (-1, 0.5 * side, -0.2)))
    return Pose(trunk, arms, _planted_legs(random, trunk), box)


MOTIONS: dict[str, Callable[[Generator, Array], Pose]] = {
    "sitting": sitting,
    "standing": standing,
    "lying-face-up": lying_face_up,
    "lying-face-down": lying_face_down,
    "walking": walking,
    "push-up": push_up,
    "waving": waving,
    "leg-exercise": leg_exercise,
    "carrying": carrying,
    "pick-and-drop": pick_and_drop,
}
