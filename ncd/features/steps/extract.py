"""From a recording's frames to the features of its steps, in flat memory."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from ncd.core.parallel import map_stream, raise_if_cancelled
from ncd.features.blank import is_blank_inside
from ncd.features.steps.appearance import ActorEncoder
from ncd.features.steps.motion import MIN_ACTOR_AREA, MOVING, Motion, Step, cut_steps, describe_motion
from ncd.features.steps.scene import SQUARE, Scene
from ncd.features.steps.shapes import outline
from ncd.features.steps.table import APPEARANCE, LIMBS, MOTION, POSTURE, SHAPE, Steps
from ncd.video.process import VideoError
from ncd.video.recording import Recording
from ncd.video.shots import Frame, timed_frames

PICTURE_SHORT_SIDE = 240
# About ten frames a second are read.
MAX_FRAME_SECONDS = 0.115
# This many pictures are held at once, and share an estimate of the empty scene. Still time adds none.
BLOCK_PICTURES = 400
CROPS_PER_BATCH = 8
CROP_MARGIN, MIN_CROP_SIDE = 1.2, 32
# Clocks and captions are burnt into this share of the height, at the top or the bottom.
CAPTION_SHARE = 0.15
GRID = 3


@dataclass
class _Picture:
    """The middle frame of a step, which also stands for the steps after it until something changes."""

    rgb: np.ndarray
    thumbnail: np.ndarray
    motion: Motion
    is_blank: bool
    steps: int = 1
    whereabouts: np.ndarray = field(init=False)  # where the actor moved last, or moves next


@dataclass
class _Columns:
    """Grows by a few bytes a step."""

    rows: dict[str, list[np.ndarray]] = field(default_factory=lambda: defaultdict(list))

    def add(self, **values: np.ndarray) -> None:
        for name, rows in values.items():
            self.rows[name].append(rows)

    def take(self, name: str) -> np.ndarray:
        return np.concatenate(self.rows.pop(name))


def extract_video(
    video: Path, encoder: ActorEncoder, threads: int, progress: Callable[[float, float], None] | None = None
) -> Steps:
    """Raises `VideoError`. `progress` is told the seconds that are done, and those of the whole."""
    recording = Recording(video)

    def counted(frames: Iterator[Frame]) -> Iterator[Frame]:
        total = recording.timing.end_seconds
        for frame in frames:
            raise_if_cancelled()
            if progress:
                progress(frame.end_seconds, total)
            yield frame

    with closing(timed_frames(recording, PICTURE_SHORT_SIDE, MAX_FRAME_SECONDS)) as frames:
        steps = extract_frames(counted(frames), encoder, threads)
    timing = recording.timing
    steps.seconds[0, 0] = min(timing.start_seconds, steps.seconds[0, 0])
    return replace(steps, holes=timing.holes, pauses=timing.pauses, is_cut=timing.is_cut)


def extract_frames(frames: Iterable[Frame], encoder: ActorEncoder, threads: int = 1) -> Steps:
    columns, scene, last_motion = _Columns(), None, None
    for starts_scene, pictures in _blocks(cut_steps(frames), columns):
        thumbnails, moved = [each.thumbnail for each in pictures], [each.motion.moved for each in pictures]
        scene = Scene(thumbnails, moved, None if starts_scene else scene)
        last_motion = _locate_actor(pictures, None if starts_scene else last_motion)
        batches = [pictures[start : start + CROPS_PER_BATCH] for start in range(0, len(pictures), CROPS_PER_BATCH)]
        for described in map_stream(partial(_describe, scene=scene, encoder=encoder), batches, threads):
            columns.add(**described)
        scene.follow(thumbnails[-1], pictures[-1].whereabouts)
        # Or two blocks would be held at once.
        pictures.clear()
        batches.clear()
    if scene is None:
        raise VideoError("none of its frames can be decoded")
    starts_shot, centres = columns.take("starts_shot"), columns.take("centres")
    travel = np.diff(centres, axis=0, prepend=centres[:1]) * ~starts_shot[:, None]
    streams = {
        SHAPE: np.hstack([columns.take(SHAPE), np.log(np.abs(travel) + 0.01)]),
        POSTURE: np.hstack([columns.take(POSTURE), columns.take("vertical")]),
        **{name: columns.take(name) for name in (MOTION, LIMBS, APPEARANCE)},
    }
    return Steps(
        columns.take("seconds"),
        {name: values.astype(np.float16, copy=False) for name, values in streams.items()},
        starts_shot,
        ~(columns.take("has_actor") | columns.take("moves")),
        columns.take("is_blank"),
    )


def _blocks(steps: Iterable[Step], columns: _Columns) -> Iterator[tuple[bool, list[_Picture]]]:
    """Pictures of one scene, and whether it is a new one. What needs no scene goes straight to the columns."""
    pictures: list[_Picture] = []
    starts_scene = True
    for step in steps:
        motion, thumbnail = describe_motion(step), step.thumbnails[0]
        columns.add(
            seconds=np.array([[step.start_seconds, step.end_seconds]]),
            starts_shot=np.array([step.starts_shot]),
            moves=np.array([motion.is_an_actors]),
            vertical=np.array([[motion.vertical]]),
            motion=motion.values[None].astype(np.float16),
        )
        if not (step.starts_shot or motion.is_an_actors) and _stands_for(pictures[-1], thumbnail):
            pictures[-1].steps += 1
            continue
        if pictures and (step.starts_scene or len(pictures) == BLOCK_PICTURES):
            yield starts_scene, pictures
            starts_scene, pictures = step.starts_scene, []
        is_blank = is_blank_inside([thumbnail, step.thumbnails[-1]], CAPTION_SHARE)
        pictures.append(_Picture(step.picture, thumbnail, motion, is_blank))
    if pictures:
        yield starts_scene, pictures


def _stands_for(picture: _Picture, thumbnail: np.ndarray) -> bool:
    changed = cv2.cvtColor(cv2.absdiff(picture.thumbnail, thumbnail), cv2.COLOR_RGB2GRAY) > MOVING
    return not (picture.motion.is_an_actors or cv2.morphologyEx(changed.view(np.uint8), cv2.MORPH_OPEN, SQUARE).any())


def _locate_actor(pictures: list[_Picture], last: np.ndarray | None) -> np.ndarray | None:
    """Fill in the whereabouts, given the last motion before these pictures. Returns the last motion after them."""
    nowhere = following = np.zeros_like(pictures[0].motion.moved)
    for picture in reversed(pictures):
        picture.whereabouts = following = picture.motion.moved if picture.motion.is_an_actors else following
    for picture in pictures:
        last = picture.motion.moved if picture.motion.is_an_actors else last
        picture.whereabouts = picture.whereabouts | (nowhere if last is None else last)
    return last


def _describe(pictures: list[_Picture], scene: Scene, encoder: ActorEncoder) -> dict[str, np.ndarray]:
    """A row for each of the steps that the pictures stand for."""
    rows: dict[str, list] = defaultdict(list)
    crops, shares = [], []
    for picture in pictures:
        masks = scene.silhouettes(picture.thumbnail, picture.whereabouts)
        outlines, has_actor = [outline(mask) for mask in masks], masks[0].mean() > MIN_ACTOR_AREA
        fill, limbs = np.zeros(2 * GRID), np.zeros(6 * GRID)
        if has_actor:
            top, left, height, width = _box(masks[0])
            box = slice(top, top + height), slice(left, left + width)
            fill = _mirrored_grid(masks[0][box])
            limbs = np.arcsinh(100 * _mirrored_grid(picture.motion.field[box].astype(np.float32)) / max(height, width))
            side = max(CROP_MARGIN * max(height, width), MIN_CROP_SIDE)
            square = left + width / 2, top + height / 2, side
            crops.append(_crop(picture.rgb, masks[0].shape, *square, encoder.crop_side))
            shares.append(_crop(masks[0], masks[0].shape, *square, encoder.patches).ravel())
        rows[SHAPE].append(np.concatenate([each.shape for each in outlines]))
        rows["centres"].append([each.centre for each in outlines])
        rows[POSTURE].append([*(each.upright for each in outlines), *fill])
        rows[LIMBS].append(limbs)
        rows["has_actor"].append(has_actor)
        rows["is_blank"].append(picture.is_blank)
    columns = {name: np.array(values) for name, values in rows.items()}
    columns[APPEARANCE] = np.zeros((len(pictures), encoder.width), np.float16)
    if crops:
        weights = np.stack([share / (share.sum() + 1e-3) for share in shares])
        columns[APPEARANCE][columns["has_actor"]] = encoder(np.stack(crops), weights)
    return {name: values.repeat([each.steps for each in pictures], axis=0) for name, values in columns.items()}


def _box(mask: np.ndarray) -> tuple[int, int, int, int]:
    left, top, width, height = cv2.boundingRect((mask > 0.3 * mask.max()).view(np.uint8))
    return top, left, height, width


def _mirrored_grid(values: np.ndarray) -> np.ndarray:
    """The means over the middle and the sides of the box, from top to bottom. Left and right count as one."""
    cells = cv2.resize(values, (GRID, GRID), interpolation=cv2.INTER_AREA)
    return np.asarray(((cells + cells[:, ::-1]) / 2)[:, :2].ravel())


def _crop(image: np.ndarray, thumbnail: tuple[int, ...], x: float, y: float, side: float, size: int) -> np.ndarray:
    """A square that is given in the thumbnail's pixels. Past the picture's edge, the edge is repeated."""
    down, across = image.shape[0] / thumbnail[0], image.shape[1] / thumbnail[1]
    side = min(side, max(thumbnail))
    pixels = max(round(side * across), 1), max(round(side * down), 1)
    square = cv2.getRectSubPix(image, pixels, (x * across - 0.5, y * down - 0.5))
    return cv2.resize(square, (size, size), interpolation=cv2.INTER_AREA if pixels[0] > size else cv2.INTER_LINEAR)
