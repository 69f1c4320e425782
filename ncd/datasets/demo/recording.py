"""Film an uncut recording with one fixed camera, a few frames at a time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ncd.core.parallel import raise_if_cancelled
from ncd.datasets.demo.actions import BOX_HALF_SIZE
from ncd.datasets.demo.cameras import Camera, fixed_camera
from ncd.datasets.demo.figure import figure_solids
from ncd.datasets.demo.film import film
from ncd.datasets.demo.geometry import Array, ease, rotate, rotation, vector
from ncd.datasets.demo.performance import FACING_THE_CAMERA, Performance
from ncd.datasets.demo.plan import MOST_SUBJECTS, DemoParams, recording_view
from ncd.datasets.demo.raycast import Bytes
from ncd.datasets.demo.script import EDGE_X, RECORDING_FRAMES_PER_SECOND, Point, Script, write_script
from ncd.datasets.demo.solids import Solid
from ncd.datasets.demo.take import MOTION_STREAM, STAGING_STREAM, Take, box_solid, draw_staging, draw_subject, stool

FRAMES_AT_ONCE = 40
WIDEST_PICTURE = 16 / 9  # A wider one is cut at top and bottom, so that its edges stay within a short walk.
BODY_REACH = 0.36  # Metres that a walker's hands and feet may lead or trail by.
# A long shadow can be in the picture while its owner is not, so it fades over a visit's first and last frames.
SHADOW_FADE_FRAMES = 6


def film_recording(params: DemoParams, number: int) -> Iterator[Bytes]:
    """Yield RGB frames `[height, width, 3]`."""
    subject, view = MOST_SUBJECTS + number, recording_view(number)
    person, place = draw_subject(params.seed, subject)
    random = np.random.default_rng([params.seed, STAGING_STREAM, subject])
    staging = draw_staging(random)
    camera = fixed_camera(staging.cameras[view], 1)
    camera = replace(camera, zoom=camera.zoom * max(1, params.width / params.height / WIDEST_PICTURE))
    to_yard = rotation(np.arctan2(camera.position[0, 1], camera.position[0, 0]) - FACING_THE_CAMERA)
    script = write_script(params.seed, number, params.recording_seconds)
    script = _reaching_the_edges(script, camera, to_yard, params)
    performance = Performance(script, person, [params.seed, MOTION_STREAM, subject])

    def put(solids: list[Solid], position: Array, heading: Array | float) -> list[Solid]:
        turn, origin = person.stature * to_yard @ rotation(heading), rotate(to_yard, position)
        return [replace(solid, centre=rotate(turn, solid.centre) + origin, axes=turn @ solid.axes) for solid in solids]

    seat = vector(*script.seat, 0)
    beside_seat = seat + vector(random.choice((-1, 1)) * random.uniform(0.7, 1), 0.3, 0)
    props = put(stool(staging.seat_colour), seat, FACING_THE_CAMERA)
    props += put([box_solid(vector(0, 0, BOX_HALF_SIZE[2]), staging.box_colour)], beside_seat, random.uniform(0, np.pi))

    starts = script.starts()
    for index, span in enumerate(script.spans):
        for first in range(starts[index], starts[index + 1], FRAMES_AT_ONCE):
            raise_if_cancelled()
            frames = np.arange(first, min(first + FRAMES_AT_ONCE, starts[index + 1]), dtype=np.float64)
            figure, shadow = [], None
            if span.label:
                motion = performance.motion(index, frames)
                figure = put(figure_solids(person, motion.pose), motion.position, motion.heading)
                shadow = _shadow_strength(script, starts, index, frames)
            piece = replace(
                staging,
                seconds=frames / RECORDING_FRAMES_PER_SECOND,
                cameras={view: fixed_camera(camera, len(frames))},
                noise_seed=int(random.integers(2**32)),
            )
            for _, video in film(Take(place, piece, figure, props, shadow), params.width, params.height):
                yield from video


def _reaching_the_edges(script: Script, camera: Camera, to_yard: Array, params: DemoParams) -> Script:
    """Stretch the walks in and out to just beyond this camera's picture. Their times stay."""

    def moved(point: Point) -> Point:
        x, y = point
        if abs(x) < EDGE_X:
            return point
        metre_aside = rotate(to_yard, vector(1, y + 0.2, (0, 1.7)))
        pixels, _ = camera.project(metre_aside[None], params.width, params.height)
        edge = params.width / 2 / (pixels[..., 0].min() - params.width / 2)
        return np.sign(x) * (edge + BODY_REACH), y

    spans = [replace(span, origin=moved(span.origin), target=moved(span.target)) for span in script.spans]
    return replace(script, spans=spans)


def _shadow_strength(script: Script, starts: list[int], index: int, frames: Array) -> Array | None:
    """`[T]`, or None if the shadow is whole throughout."""
    strength = np.ones_like(frames)
    for other, boundary in ((index - 1, starts[index]), (index + 1, starts[index + 1])):
        if script.spans[other].label is None:
            strength *= ease(np.abs(frames + 0.5 - boundary) / SHADOW_FADE_FRAMES)
    return strength if strength.min() < 1 else None
