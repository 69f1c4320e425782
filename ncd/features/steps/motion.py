"""From frames to steps: what moves in each, and how."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from ncd.features.steps.scene import exposed_like
from ncd.features.steps.shapes import outline
from ncd.features.steps.table import STEP_SECONDS
from ncd.video.shots import Frame, number_shots

# Motion and silhouettes are found in thumbnails of about this many pixels, whatever the video's size and shape.
THUMBNAIL_PIXELS = 128 * 96
MIN_THUMBNAIL_SIDE = 32
# Changes in grey level: one that may be noise, one that is motion, and one that only an edge gives.
FAINT, MOVING, SHARP = 4, 12, 40
# A silhouette, or motion, over less of the picture than this is no actor's.
MIN_ACTOR_AREA = 0.002
MIN_MOVING_PIXELS = 10
# Flow counts half with this many moving pixels, so that a flicker has no speed.
HALF_WEIGHT_PIXELS = 60
# Speeds are in thumbnail pixels for this time.
SPEED_SECONDS = 0.1
# A cut leads to another scene if this share of the picture changes, and the two correlate by less than this.
MIN_CHANGED_SHARE, SAME_SCENE_CORRELATION = 0.4, 0.7
# A larger change from one frame to the next is a lamp or the camera, and hides any motion.
MAX_EXPOSURE_CHANGE = 0.06
FLOW_MEASURES = 8


@dataclass
class Step:
    start_seconds: float
    end_seconds: float
    starts_shot: bool
    starts_scene: bool
    picture: np.ndarray  # the middle frame
    thumbnails: list[np.ndarray] = field(default_factory=list)  # of that frame, and of the one before it
    changes: list[np.ndarray] = field(default_factory=list)  # from each frame to the next, in grey levels
    flows: list[np.ndarray] = field(default_factory=list)  # zero where nothing moves


@dataclass(frozen=True)
class Motion:
    values: np.ndarray
    vertical: float  # the mean speed downwards
    moved: np.ndarray  # uint8 `[H, W]`: 1 where anything moved
    field: np.ndarray  # `[H, W, 3]`: the mean speed sideways, up or down, and downwards

    @cached_property
    def is_an_actors(self) -> bool:
        return bool(self.moved.mean() > MIN_ACTOR_AREA)


def cut_steps(frames: Iterable[Frame]) -> Iterator[Step]:
    """Steps lie on a grid of the clock, and end early only with their shot. A slow frame lasts several."""
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    flow.setFinestScale(1)
    step, before, last_shot, last_start = None, None, -1, 0.0
    for shot, frame in number_shots(frames):
        thumbnail = cv2.resize(frame.rgb, _thumbnail_size(frame.rgb), interpolation=cv2.INTER_AREA)
        grey = cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY)
        starts_scene = before is None or (shot != last_shot and _is_other_scene(before, grey))
        # A sudden move can look like a cut, so only a gap or another scene breaks the sequence.
        starts_shot = starts_scene or step is None or frame.start_seconds > step.end_seconds
        exposed = grey if before is None or starts_shot else exposed_like(before, grey)
        if before is None or starts_shot or abs(exposed.mean() / (before.mean() + 1e-3) - 1) > MAX_EXPOSURE_CHANGE:
            change, field = np.zeros_like(grey), np.zeros((*grey.shape, 2), np.float32)
        else:
            change = cv2.absdiff(grey, exposed)
            field = _flow(flow, exposed, grey, change, max(frame.start_seconds - last_start, 1e-3))
        start = frame.start_seconds
        while True:
            if step is None or starts_shot or _number(start) > _number(step.start_seconds):
                if step:
                    yield step
                step = Step(start, start, starts_shot, starts_scene, frame.rgb)
            middle, end = (_number(start) + 0.5) * STEP_SECONDS, (_number(start) + 1) * STEP_SECONDS
            if start <= middle or not step.thumbnails:
                step.picture, step.thumbnails = frame.rgb, [thumbnail, *step.thumbnails[:1]]
            step.changes.append(change)
            step.flows.append(field)
            start = step.end_seconds = min(end, frame.end_seconds)
            starts_shot = starts_scene = False
            if frame.end_seconds - start < 1e-4:
                step.end_seconds = frame.end_seconds
                break
        before, last_shot, last_start = grey, shot, frame.start_seconds
    if step:
        yield step


def describe_motion(step: Step) -> Motion:
    changes = np.stack(step.changes)
    moving = changes > MOVING
    shares = [np.count_nonzero(frame) / frame.size for frame in moving]
    levels = [np.count_nonzero(changes > level) / changes.size for level in (FAINT, SHARP)]
    areas = np.log(np.array([np.mean(shares), max(shares), min(shares), *levels]) + 1e-3)
    measures = np.array([_flow_measures(field) for field in step.flows])
    flows = np.stack(step.flows)
    values = [
        areas,
        outline(moving.mean(axis=0, dtype=np.float32)).shape,
        measures[:, :-1].mean(0),
        measures.max(0)[:2],
    ]
    moved = cv2.morphologyEx(np.asarray(moving.any(axis=0), np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    field = np.dstack([np.abs(flows).mean(axis=0), flows[..., 1].mean(axis=0)]).astype(np.float16)
    return Motion(np.concatenate(values), float(measures[:, -1].mean()), moved, field)


def _number(seconds: float) -> int:
    return math.floor(seconds / STEP_SECONDS + 1e-4)


def _thumbnail_size(picture: np.ndarray) -> tuple[int, int]:
    height, width = picture.shape[:2]
    factor = math.sqrt(THUMBNAIL_PIXELS / (height * width))
    return max(round(width * factor), MIN_THUMBNAIL_SIDE), max(round(height * factor), MIN_THUMBNAIL_SIDE)


def _is_other_scene(first: np.ndarray, second: np.ndarray) -> bool:
    if (cv2.absdiff(first, second) > MOVING).mean() < MIN_CHANGED_SHARE:
        return False
    is_flat = not (first.std() and second.std())
    return is_flat or bool(cv2.matchTemplate(first, second, cv2.TM_CCOEFF_NORMED)[0, 0] < SAME_SCENE_CORRELATION)


def _flow(
    solver: cv2.DISOpticalFlow, before: np.ndarray, after: np.ndarray, change: np.ndarray, seconds: float
) -> np.ndarray:
    """DIS flow, which costs a small part of TV-L1's time, and is good enough for the mean motion of a body."""
    moving = cv2.dilate((change > MOVING).view(np.uint8), None)  # type: ignore[call-overload]
    if cv2.countNonZero(moving) < MIN_MOVING_PIXELS:
        return np.zeros((*change.shape, 2), np.float32)
    field = solver.calc(before, after, None)  # type: ignore[call-overload]
    return np.asarray(cv2.copyTo(field, moving) * np.float32(SPEED_SECONDS / seconds))


def _flow_measures(field: np.ndarray) -> np.ndarray:
    """Mean speed, top speed, travel, the rest, growth, turn, travel outwards and travel downwards.

    All but the last are the same however the camera is turned about its axis.
    """
    height, width = field.shape[:2]
    velocities = field.view(np.complex64).ravel()
    where = np.flatnonzero(velocities != 0)
    if len(where) < MIN_MOVING_PIXELS:
        return np.zeros(FLOW_MEASURES)
    velocities, places = velocities[where], where % width + 1j * (where // width)
    travel, centre, speeds = velocities.mean(), places.mean(), np.abs(velocities)
    rest, offsets = velocities - travel, places - centre
    deformation = 20 * np.vdot(offsets, rest) / (np.vdot(offsets, offsets).real + 9 * len(where))
    outwards = (centre - complex(width, height) / 2) / (0.6 * min(height, width))
    top = np.partition(speeds, rank := int(0.9 * len(speeds)))[rank]
    measures = [
        *np.log1p([speeds.mean(), top, abs(travel), np.abs(rest).mean()]),
        np.arcsinh(deformation.real),
        np.log1p(abs(deformation.imag)),
        *np.arcsinh([(travel * outwards.conjugate()).real, travel.imag]),
    ]
    return np.array(measures) * len(where) / (len(where) + HALF_WEIGHT_PIXELS)
