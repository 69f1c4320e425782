"""Cutting long unlabelled recordings into windows short enough to show one action."""

import json
import logging
import math
from bisect import bisect_left
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ncd.core.hashes import Source, content_hashes
from ncd.core.store import Cache
from ncd.datasets.clips import Listed
from ncd.errors import printable
from ncd.video.media import Span, damage_text, outside
from ncd.video.process import Segment, VideoError, checked_size

logger = logging.getLogger(__name__)

_FILES_PER_PROCESS = 16
_ROUNDING_SECONDS = 1e-6


@dataclass(frozen=True)
class Duration:
    """On the player's clock. A pause or a hole is a start and an end."""

    seconds: float = 0.0
    pauses: list[Span] = field(default_factory=list)  # nothing was recorded, as when motion triggers a camera
    holes: list[Span] = field(default_factory=list)  # the frames cannot be decoded
    error: str = ""  # why the file cannot be read, without its path
    # When the first and the last frame are shown of each stretch between pauses and holes.
    stretches: list[Span] = field(default_factory=list)


def durations(files: Mapping[str, Path], store: Path) -> dict[str, Duration]:
    """Of the files given by content hash. A file is measured once, but one that fails is tried again each time."""
    if not files:
        return {}
    cache = Cache(store, "durations", [__name__], None)
    errors = {}
    for name in files.keys() - {entry.name for entry in cache.folder.iterdir()}:
        try:
            checked_size(files[name])
        except VideoError as error:
            errors[name] = str(error)
    readable = {name: file for name, file in files.items() if name not in errors}
    sources = {name: Source(Path(), str(file), name) for name, file in readable.items()}
    errors |= {name: str(error) for name, error in cache.fill(readable, _measure, _FILES_PER_PROCESS, sources).items()}
    return {
        name: Duration(error=errors[name])
        if name in errors
        else Duration(*json.loads((cache.folder / name).read_bytes()))
        for name in files
    }


def file_seconds(root: Path, paths: Collection[str], store: Path) -> dict[str, float]:
    """By path. A file that cannot be read lasts no time."""
    hashes, folder = content_hashes(root, paths, store), root.resolve()
    measured = durations({name: folder / path for path, name in hashes.items()}, store)
    return {path: measured[name].seconds for path, name in hashes.items()}


def _measure(files: Sequence[Path]) -> list[bytes | VideoError]:
    # Imported here, so that a scan with nothing to measure is spared numpy.
    from ncd.video.timeline import frame_times

    entries: list[bytes | VideoError] = []
    for timing in frame_times([Segment(file) for file in files]):
        if isinstance(timing, VideoError):
            entries.append(timing)
        else:
            seconds = max([timing.end_seconds, *(end for _, end in timing.holes)])
            # Rounded down, so that a window that starts where a hole ends has the frame shown there.
            pauses, holes = (
                [[math.floor(1000 * edge + 1e-4) / 1000 for edge in span] for span in spans]
                for spans in (timing.pauses, timing.holes)
            )
            starts = [float(timing.seconds[stretch[0]]) for stretch in timing.stretches]
            lasts = [float(timing.seconds[stretch[-1]]) for stretch in timing.stretches]
            entry = round(seconds, 3), pauses, holes, "", list(zip(starts, lasts, strict=True))
            entries.append(json.dumps(entry).encode())
    return entries


@dataclass(frozen=True)
class Windowing:
    max_seconds: float
    window_seconds: float
    store: Path

    def cut(self, root: Path, clips: Collection[list[Listed]], hashes: Mapping[str, str]) -> list[Listed]:
        """`clips` holds each clip's identical copies. A label on any one of them keeps them all whole."""
        whole, candidates = list[Listed](), list[Listed]()
        for copies in clips:
            may_be_long = _seconds(copies[0], math.inf) > self.max_seconds
            (candidates if may_be_long and not any(clip.label for clip in copies) else whole).extend(copies)
        folder = root.resolve()
        measured = durations({hashes[clip.path]: folder / clip.path for clip in candidates}, self.store)
        return whole + [window for clip in candidates for window in self._windows(clip, measured[hashes[clip.path]])]

    def _windows(self, clip: Listed, duration: Duration) -> list[Listed]:
        """The last window takes up the remainder, so that synchronous views are cut at the same moments."""
        if (count := window_count(clip, duration.seconds, self.max_seconds, self.window_seconds)) == 1:
            return [clip]
        if duration.holes:
            logger.warning("%s: %s", printable(clip.path), damage_text(duration.holes, is_cut=False))
        starts = [round((clip.start_seconds or 0) + number * self.window_seconds, 3) for number in range(count)]
        windows = [
            replace(
                clip,
                start_seconds=first or None,
                end_seconds=None if last == math.inf else last,
                performance=clip.performance and f"{clip.performance}, window {number}",
            )
            for number, (start, end) in enumerate(zip(starts, [*starts[1:], clip.end_seconds], strict=True))
            for first, last in outside(start, end or math.inf, duration.holes)
            if _has_frames(first, last, duration)
        ]
        return windows or [clip]


def window_count(clip: Listed, length_seconds: float, max_seconds: float, window_seconds: float) -> int:
    seconds = _seconds(clip, length_seconds)
    return 1 if clip.label or seconds <= max_seconds else max(round(seconds / window_seconds), 1)


def _seconds(clip: Listed, length_seconds: float) -> float:
    return min(clip.end_seconds or math.inf, length_seconds) - (clip.start_seconds or 0)


def _has_frames(start: float, end: float, duration: Duration) -> bool:
    stretch = bisect_left(duration.stretches, start - _ROUNDING_SECONDS, key=lambda frames: frames[1])
    return stretch < len(duration.stretches) and duration.stretches[stretch][0] < end - _ROUNDING_SECONDS
