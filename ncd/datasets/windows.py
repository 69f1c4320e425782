"""Cutting long unlabelled recordings into windows short enough to show one action."""

import math
from bisect import bisect_left
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ncd.datasets.durations import Duration, durations
from ncd.datasets.listed import Listed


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
        measured = durations({hashes[clip.path]: root / clip.path for clip in candidates}, self.store)
        return whole + [window for clip in candidates for window in self._windows(clip, measured[hashes[clip.path]])]

    def _windows(self, clip: Listed, duration: Duration) -> list[Listed]:
        """The last window takes up the remainder, so that synchronous views are cut at the same moments."""
        seconds = _seconds(clip, duration.seconds)
        count = round(seconds / self.window_seconds)
        if seconds <= self.max_seconds or count < 2:
            return [clip]
        starts = [round((clip.start_seconds or 0) + number * self.window_seconds, 3) for number in range(count)]
        windows = [
            replace(
                clip,
                start_seconds=start or None,
                end_seconds=end,
                performance=clip.performance and f"{clip.performance}, window {number}",
            )
            for number, (start, end) in enumerate(zip(starts, [*starts[1:], clip.end_seconds], strict=True))
            if _has_frames(start, end or math.inf, duration)
        ]
        return windows or [clip]


def _seconds(clip: Listed, file_seconds: float) -> float:
    return min(clip.end_seconds or math.inf, file_seconds) - (clip.start_seconds or 0)


def _has_frames(start: float, end: float, duration: Duration) -> bool:
    earlier_pauses = bisect_left(duration.pauses, start, key=lambda pause: pause[0])
    return not earlier_pauses or duration.pauses[earlier_pauses - 1][1] < end
