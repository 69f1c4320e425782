"""A picture of timelines: one row for each label, and in it one lane for each track."""

import io
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps, font_manager, style
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ncd.datasets.labelled_time import LabelledSpan
from ncd.datasets.names import IDLE, UNKNOWN
from ncd.errors import printable

DOTS_PER_INCH = 130
AXIS_PIXELS = 1300
# A second of 8 hours is a twentieth of a pixel.
MIN_BAR_PIXELS = 2
MIN_BAR_HEIGHT = 0.42  # of its lane
LANE_INCHES, ROW_GAP_INCHES = 0.16, 0.09
SINGLE_LANE_INCHES = 0.24
MAX_LABEL_CHARACTERS, MAX_TITLE_CHARACTERS = 40, 90
MAX_TICKS = 10
TICK_SECONDS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600)
GREYS = {IDLE: "#999999", UNKNOWN: "#404040"}
# Greys are kept for the two labels that are no action.
COLOURS = [colour for name in ("tab10", "Dark2") for colour in colormaps[name].colors if len(set(colour)) > 1]  # type: ignore[attr-defined]
LANE_COLOUR, FAINT_TEXT = "#eef1f5", "#555555"
GAP_STYLE: dict[str, Any] = {"facecolor": "white", "edgecolor": "#d5d9df", "hatch": "/////"}
FONT = "DejaVu Sans"

Interval = tuple[float, float]


def ethogram_png(tracks: Mapping[str, Sequence[LabelledSpan]], labels: Sequence[str], title: str) -> bytes:
    """Rows follow `labels`, then any other label of the tracks, then idle and unknown. The clock starts at 0."""
    spans = [span for track in tracks.values() for span in track]
    rows = sorted(
        dict.fromkeys([*labels, *(span.label for span in spans)]), key=lambda row: (row in GREYS, row == UNKNOWN)
    )
    end = max((seconds for span in spans for seconds in span[:2] if math.isfinite(seconds)), default=0) or 1
    fonts, missing = _fonts_for([title, *rows, *tracks])
    # Without parse_math, a name with two dollar signs would be read as TeX.
    settings = {"font.family": fonts, "font.size": 9, "text.parse_math": False, "hatch.linewidth": 0.6}
    with style.context(["default", settings]):
        lane_inches = LANE_INCHES if len(tracks) > 1 else SINGLE_LANE_INCHES
        row_inches = lane_inches * max(len(tracks), 1) + ROW_GAP_INCHES
        height = row_inches * max(len(rows), 1)
        figure = Figure((AXIS_PIXELS / DOTS_PER_INCH, height), DOTS_PER_INCH)
        # Down the picture, the unit is the inch.
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, end), ylim=(height, 0))
        row_tops = row_inches * np.arange(len(rows))
        has_gaps = False
        for number, (name, track) in enumerate(tracks.items()):
            tops = dict(zip(rows, row_tops + ROW_GAP_INCHES / 2 + number * lane_inches, strict=True))
            caption = f"{_shown(name, MAX_LABEL_CHARACTERS, missing)}  " if len(tracks) > 1 else ""
            has_gaps |= _draw_track(axes, track, tops, lane_inches, caption, is_pale=number % 2 == 1)
        axes.set_yticks(row_tops + row_inches / 2, [_shown(row, MAX_LABEL_CHARACTERS, missing) for row in rows])
        axes.tick_params("y", length=0, pad=6)
        axes.set_title(_shown(title, MAX_TITLE_CHARACTERS, missing), loc="left", fontsize=11)
        axes.spines[["left", "right", "top"]].set_visible(False)
        _draw_clock(axes, end)
        if has_gaps:
            gap = Patch(**GAP_STYLE, linewidth=0.6, label="no label")
            axes.legend(handles=[gap], loc="lower left", bbox_to_anchor=(1, 1), frameon=False, borderaxespad=0.2)
        picture = io.BytesIO()
        figure.savefig(picture, format="png", bbox_inches="tight", pad_inches=0.15)
    return picture.getvalue()


def _draw_track(
    axes: Axes, track: Sequence[LabelledSpan], tops: dict[str, float], height: float, caption: str, is_pale: bool
) -> bool:
    """A lane in each label's row, with the label's total time beside it. Returns whether the track has gaps."""
    end = axes.get_xlim()[1]
    bouts = defaultdict(list)
    for start, stop, label in track:
        bouts[label].append((start, min(stop, end)))
    gaps, colours = _gaps(track, end), cycle(COLOURS)
    _draw_bars(axes, [(0, end)], tops.values(), height, facecolor=LANE_COLOUR, zorder=0)
    _draw_bars(axes, gaps, tops.values(), height, **GAP_STYLE, zorder=0.2)
    for label, top in tops.items():
        colour = np.array(to_rgb(GREYS.get(label) or next(colours)))
        _draw_bars(axes, bouts[label], [top], height, facecolor=0.6 * colour + 0.4 if is_pale else colour, zorder=2)
        total = _duration(sum(stop - start for start, stop in bouts[label]))
        axes.text(1.008 * end, top + height / 2, caption + total, va="center", fontsize=8, color=FAINT_TEXT)
    return bool(gaps)


def _draw_bars(axes: Axes, intervals: Sequence[Interval], tops: Iterable[float], height: float, **look: Any) -> None:
    pixels_per_second = AXIS_PIXELS / axes.get_xlim()[1]
    heights = 0.92 * height * _bar_heights(np.reshape(intervals, (-1, 2)) * pixels_per_second)
    edges = np.flatnonzero(np.diff(heights, prepend=0, append=0))
    bars = []
    for low in (top + 0.96 * height for top in tops):
        for (left, right), tall in zip(pairwise(edges / pixels_per_second), heights[edges[:-1]], strict=True):
            if tall:
                bars.append([(left, low), (right, low), (right, low - tall), (left, low - tall)])
    axes.add_collection(PolyCollection(bars, linewidth=0, **look), autolim=False)


def _bar_heights(intervals: np.ndarray) -> np.ndarray:
    """For each pixel along the axis, from 0 to 1. The intervals are in pixels.

    Those too short to see are widened, and so drawn lower, or a flickering label would seem to fill the time.
    """
    widths = intervals[:, 1] - intervals[:, 0]
    is_short = widths < MIN_BAR_PIXELS
    columns = np.arange(0, AXIS_PIXELS + 1, MIN_BAR_PIXELS)
    filled, _ = np.histogram(intervals[is_short].mean(axis=1), columns, weights=widths[is_short])
    heights = np.where(filled > 0, np.interp(filled, (0, MIN_BAR_PIXELS), (MIN_BAR_HEIGHT, 1)), 0).repeat(
        MIN_BAR_PIXELS
    )
    for first, last in intervals[~is_short].clip(0).round().astype(int):
        heights[first:last] = 1
    return heights


def _gaps(track: Sequence[LabelledSpan], end: float) -> list[Interval]:
    gaps, reached = [], 0.0
    for start, stop in sorted([*(span[:2] for span in track), (end, end)]):
        # Less than a millisecond is rounding.
        if start - reached >= 1e-3:
            gaps.append((reached, start))
        reached = max(reached, stop)
    return gaps


def _draw_clock(axes: Axes, end: float) -> None:
    step = next((step for step in TICK_SECONDS if end / step <= MAX_TICKS), 86400 * math.ceil(end / MAX_TICKS / 86400))
    ticks = step * np.arange(math.floor(end / step + 1e-9) + 1)
    if step < 1:
        texts, unit = [f"{tick:.1f}" for tick in ticks], "seconds"
    elif end < 3600:
        texts, unit = [f"{tick // 60}:{tick % 60:02}" for tick in ticks], "minutes:seconds"
    else:
        texts, unit = [f"{tick // 3600}:{tick // 60 % 60:02}:00" for tick in ticks], "hours:minutes:seconds"
    axes.set_xticks(np.minimum(ticks, end), texts)
    axes.set_xlabel(unit, color=FAINT_TEXT)
    axes.set_axisbelow(True)
    axes.grid(axis="x", color="#c9ced6", linewidth=0.5)


def _duration(seconds: float) -> str:
    if seconds >= 3600:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds / 60:.1f} min" if seconds >= 60 else f"{round(seconds, 1):g} s"


def _fonts_for(texts: Iterable[str]) -> tuple[list[str], set[str]]:
    """Installed fonts that together hold the texts' characters, and the characters that none holds."""
    fonts, missing = [FONT], {character for text in texts for character in printable(text)}
    upright = (entry for entry in font_manager.fontManager.ttflist if entry.style == "normal")
    for entry in sorted(upright, key=lambda entry: (entry.weight != 400, entry.name != FONT, entry.name)):
        # "Last Resort" fonts hold a placeholder for every character, and the list outlives fonts that were removed.
        if missing and "lastresort" not in entry.name.lower().replace(" ", "") and Path(entry.fname).is_file():
            font = font_manager.get_font(entry.fname)
            if held := {character for character in missing if font.get_char_index(ord(character))}:
                fonts.append(entry.name)
                missing -= held
    return list(dict.fromkeys(fonts)), missing


def _shown(text: str, max_characters: int, missing: set[str]) -> str:
    """Escapes tell names apart where empty boxes would not. A long name loses its middle, as ends differ most."""
    shown = "".join(ascii(character)[1:-1] if character in missing else character for character in printable(text))
    half = max_characters // 2
    return shown if len(shown) <= max_characters else f"{shown[:half]}…{shown[1 - half :]}"
