"""Text that is burnt into the picture and changes, such as a clock, a frame counter or a ticker.

Its flow would capture the actor's crop and swamp the motion stream. TV-L1 spreads that flow far over a plain
background, so no mask can take it out afterwards: the text is painted over, and the flow is computed again.
"""

from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np
from scipy import ndimage

from ncd.core.machine import device_name
from ncd.features.framing import Framing, grey_image
from ncd.flow import resolve_device
from ncd.flow.clip import flow_members
from ncd.flow.params import FlowParams
from ncd.video.clip import Clip

FRAMES = 16
MAX_SHORT_SIDE = 240
# Text is looked for in this share of the height at the top and at the bottom.
BORDER_SHARE = 0.3
MIN_LINE_PIXELS, MAX_LINE_SHARE, LINE_GROWTH = 3, 0.2, 1.3
# In grey levels. Text is judged at several contrasts, since small print is faint and the scene behind may be busy.
CONTRASTS = (32, 64, 128)
# A stretch of text this many times as wide as it is high has this many edges in a row of pixels.
STRETCH_ASPECT, MIN_STRETCH_PIXELS, MIN_EDGES = 3, 24, 6.0
# The rows just above and below a line hold at most this share of its edges, and of its change.
MAX_SURROUNDING_SHARE = 0.2
MIN_CHANGED_SHARE = 0.03
# A ticker changes this many times as densely as the picture as a whole, which a shaking camera's view does not.
MIN_CHANGE_RATIO = 5
MIN_TICKER_SHARE = 0.4  # of the width


def without_overlays(clip: Clip, flow: FlowParams) -> Clip:
    """The same frames, with the flow that they would have without changing text."""
    mask = overlay_mask(clip)
    if not mask.any():
        return clip
    size = clip.flow(0).shape[:0:-1]
    hole = (cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0).astype(np.uint8)
    _, distinct = np.unique(clip.sampling.numbers, return_index=True)
    frames = np.stack([cv2.inpaint(grey_image(clip.frame(at), size), hole, 1, cv2.INPAINT_NS) for at in distinct])
    return clip.with_members(flow_members("clip", clip.sampling, frames, flow, resolve_device(device_name())))


def overlay_mask(clip: Clip, changing_only: bool = True) -> np.ndarray:
    """bool `[H, W]`, of the frame's shape but no larger than `MAX_SHORT_SIDE`: where lines of text lie."""
    shape = np.array(clip.frame(0).shape[:2])
    height, width = np.rint(shape * min(1, MAX_SHORT_SIDE / shape.min())).astype(int).tolist()
    positions = Framing().positions(clip.frame_count, min(max(clip.frame_count, 2), FRAMES))
    grey = np.stack([grey_image(clip.frame(at), (width, height)) for at in positions])
    mask = np.zeros((height, width), bool)
    steps = np.stack([cv2.absdiff(*pair) for pair in pairwise(grey)])
    slopes = np.stack([cv2.Sobel(frame, cv2.CV_16S, 1, 0, ksize=1) for frame in grey])
    for contrast in CONTRASTS:
        edges = _edges(slopes, contrast)
        for band in _text_lines(edges):
            rows, columns = _tightened(edges, *band)
            if not changing_only or _is_overlay(grey, steps, edges, rows, columns):
                line = rows.stop - rows.start
                mask[_widened(rows, 2 + line // 4), _widened(columns, line)] = True
                if columns.stop - columns.start > MIN_TICKER_SHARE * width and not _stays(edges[rows, columns]):
                    # A ticker runs through its whole row, and the strip behind it may move with it.
                    mask[_widened(rows, 3 + 2 * line // 3)] = True
    return mask


def _edges(slopes: np.ndarray, contrast: int) -> np.ndarray:
    """`[H, W]`: the share of the frames in which an upright edge starts at each pixel."""
    signs = (slopes > contrast).view(np.int8) - (slopes < -contrast).view(np.int8)
    starts = (signs != 0) & (signs != np.roll(signs, 1, axis=2))
    return np.asarray(starts.sum(axis=0, dtype=np.uint8) / np.float32(len(slopes)))


def _text_lines(edges: np.ndarray) -> Iterator[tuple[slice, slice]]:
    """Level bands that are full of upright edges from top to bottom, between rows that have few."""
    height, line = len(edges), MIN_LINE_PIXELS
    while line <= MAX_LINE_SHARE * height:
        stretch, gap, half = max(STRETCH_ASPECT * line, MIN_STRETCH_PIXELS), 1 + line // 6, (line + 1) // 2
        counts = cv2.boxFilter(edges, -1, (stretch, 1), normalize=False, borderType=cv2.BORDER_CONSTANT)
        margin = gap + half
        sums = np.pad(counts, ((margin + 1, margin), (0, 0))).cumsum(axis=0)
        # The mean count in `half` rows, by the first of them.
        means = (sums[half:] - sums[:-half]) / half
        tops = np.arange(height - line + 1)
        above, upper, lower, below = (means[tops + at] for at in (0, margin, margin + line - half, margin + line + gap))
        inside = np.minimum(upper, lower)
        found = (inside >= MIN_EDGES) & (np.maximum(above, below) <= MAX_SURROUNDING_SHARE * inside)
        found[(tops + line > BORDER_SHARE * height) & (tops < (1 - BORDER_SHARE) * height)] = False
        for rows, columns in ndimage.find_objects(ndimage.label(found)[0]) if found.any() else ():
            yield slice(rows.start, rows.stop + line - 1), _widened(columns, stretch // 2)
        line = round(line * LINE_GROWTH)


def _tightened(edges: np.ndarray, rows: slice, columns: slice) -> tuple[slice, slice]:
    counts = edges[rows, columns].sum(axis=1)
    full = np.flatnonzero(counts >= MAX_SURROUNDING_SHARE * counts.max()) + rows.start
    used = np.flatnonzero(edges[full, columns].any(axis=0)) + columns.start
    return slice(full[0], full[-1] + 1), slice(used[0], used[-1] + 1)


def _is_overlay(grey: np.ndarray, steps: np.ndarray, edges: np.ndarray, rows: slice, columns: slice) -> bool:
    """Whether a band of edges changes as text does, and not as a fence does when someone or the camera moves."""
    line, band = rows.stop - rows.start, edges[rows, columns]
    # A new character turns ink into ground, so fainter changes do not count.
    contrast = int(np.ptp(np.percentile(grey[0, rows, columns], (2, 98))) / 2)
    inside, near, wide = (
        np.count_nonzero(steps[:, _widened(rows, by), columns] > contrast, axis=(1, 2)) for by in (0, 1, 2 + line // 2)
    )
    changes = inside > max(2, MIN_CHANGED_SHARE * line**2)
    alone = changes & (wide - near <= MAX_SURROUNDING_SHARE * inside)
    if 2 * alone.sum() <= changes.sum():
        return False
    return bool(_stays(band) or inside[alone].mean() / band.size > MIN_CHANGE_RATIO * (steps[alone] > contrast).mean())


def _stays(edges: np.ndarray) -> bool:
    """Whether most of the edges are in the same place in most of the frames."""
    return bool(edges[edges > 0.5].sum() > edges.sum() / 2)


def _widened(span: slice, by: int) -> slice:
    return slice(max(span.start - by, 0), span.stop + by)
