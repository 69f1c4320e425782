"""A recording's script as one unbroken motion: each span's own, blended into the next."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ncd.datasets.demo.actions import MOTIONS
from ncd.datasets.demo.falling import FALL_KEYS, GET_UP_KEYS, LANDING_X, keyed_pose
from ncd.datasets.demo.figure import Person
from ncd.datasets.demo.geometry import Array, ease, rotation, vector
from ncd.datasets.demo.script import FALL, GET_UP, LYING, RECORDING_FRAMES_PER_SECOND, SITTING, WALKING, Script
from ncd.datasets.demo.skeleton import Pose, blend_poses

FACING_THE_CAMERA = -np.pi / 2
# Frames that a change of action takes, half on each side of the boundary. The first label that takes part decides.
BLEND_FRAMES = {FALL: 2, GET_UP: 5, SITTING: 12}
USUAL_BLEND_FRAMES = 7


@dataclass(frozen=True)
class Motion:
    """A pose in the figure's own frame, which lies at `position` `[T, 3]` and is turned by `heading` `[T]`."""

    pose: Pose
    position: Array
    heading: Array


class Performance:
    """Positions are in the script's frame. `seed` decides the style of each span."""

    def __init__(self, script: Script, person: Person, seed: list[int]) -> None:
        self._script, self._person, self._seed = script, person, seed
        self._starts = script.starts()
        self._headings = _headings(script, np.random.default_rng(seed))

    def motion(self, index: int, frames: Array) -> Motion:
        """At `frames` `[T]` of the recording, which all lie in the action span `index`."""
        spans = self._script.spans
        motion = self._own_motion(index, frames)
        for other, boundary in ((index - 1, self._starts[index]), (index + 1, self._starts[index + 1])):
            if spans[other].label is None:
                continue
            labels = (spans[index].label, spans[other].label)
            length = next((length for label, length in BLEND_FRAMES.items() if label in labels), USUAL_BLEND_FRAMES)
            share = ease(0.5 + (other - index) * (frames + 0.5 - boundary) / length)
            if share.any():
                motion = _blend(motion, self._own_motion(other, frames), share)
        return motion

    def _own_motion(self, index: int, frames: Array) -> Motion:
        span, heading, stature = self._script.spans[index], self._headings[index], self._person.stature
        assert span.label is not None
        elapsed = frames + 0.5 - self._starts[index]
        progress, origin = elapsed / span.frames, vector(*span.origin, 0)
        forward = stature * rotation(heading)[:, 0]

        def style() -> np.random.Generator:
            """The same draws on every call, so that a span can be computed piece by piece."""
            return np.random.default_rng([*self._seed, index])

        if span.label in (FALL, GET_UP):
            keys = FALL_KEYS if span.label == FALL else GET_UP_KEYS
            pose, position = keyed_pose(keys, progress, style().uniform(-0.07, 0.07)), origin
        elif span.label == WALKING:
            # The gait keeps time with the ground covered, so that planted feet do not slide.
            metres = progress * np.linalg.norm(np.subtract(span.target, span.origin)) / stature
            speed = MOTIONS[WALKING](style(), np.ones(1)).trunk.pelvis[0, 0]
            pose = MOTIONS[WALKING](style(), metres / speed).shifted(vector(-metres, 0, 0))
            position = origin + metres[:, None] * forward
        else:
            pose = MOTIONS[span.label](style(), self._person.pace * elapsed / RECORDING_FRAMES_PER_SECOND)
            position = vector(*self._script.seat, 0) if span.label == SITTING else origin
            if span.label == LYING:
                pose = pose.shifted(vector(LANDING_X, 0, 0))
        return Motion(pose, np.broadcast_to(position, (len(frames), 3)), np.full(len(frames), heading))


def _headings(script: Script, random: np.random.Generator) -> list[float]:
    """One for each span, never more than half a turn from the last."""
    headings = [0.0]
    for before, span in pairwise(script.spans):
        if span.label == WALKING:
            headings.append(np.arctan2(span.target[1] - span.origin[1], span.target[0] - span.origin[0]))
        elif span.label == SITTING:
            headings.append(FACING_THE_CAMERA + random.uniform(-0.5, 0.5))
        elif before.label == WALKING and span.label != FALL:
            headings.append(headings[-1] + random.uniform(-1.3, 1.3))
        else:
            headings.append(headings[-1])
    return np.unwrap(headings).tolist()


def _blend(first: Motion, second: Motion, share: Array) -> Motion:
    return Motion(
        blend_poses(first.pose, second.pose, share),
        first.position + share[:, None] * (second.position - first.position),
        first.heading + share * (second.heading - first.heading),
    )
