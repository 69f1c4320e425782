"""A whole file, read from start to end in one pass of ffmpeg, with the time of each frame."""

import math
import tempfile
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from ncd.video.frames import decode_stream
from ncd.video.index import RESET_SECONDS
from ncd.video.index_cache import index_of
from ncd.video.process import Segment
from ncd.video.seeking import frame_numbers, nearest, printed_stamps, stamp_printing, timed_whole_input
from ncd.video.timeline import timing_of

LINES_PER_STAMP = 2


class Recording:
    """Raises `VideoError` if the file cannot be read.

    Attributes:
        timing: At first from the file's packets. It is corrected when a frame turns out to be missing.
    """

    def __init__(self, path: Path) -> None:
        self._index = index_of(path)
        self.timing = timing_of(self._index, Segment(path))
        self._is_corrected = False

    def frames(self, filters: Sequence[str], stride: int = 1) -> Generator[tuple[int, np.ndarray], None, None]:
        """Every `stride`th frame after the ffmpeg `filters`: its number in `timing`, and uint8 RGB `[H, W, 3]`."""
        index, expected, resets, previous = self._index, 0, 0, -math.inf
        # Frames without timestamps cannot be checked as they come.
        if index.raw_format:
            self._correct_timing()
        with closing(self._stamped_frames(filters, stride)) as frames:
            for stamps, frame in frames:
                number = min(expected, len(self.timing.seconds) - 1)
                if len(stamps) and not index.raw_format:
                    resets += int((np.diff(stamps, prepend=previous) < -RESET_SECONDS).sum())
                    previous = stamps[-1]
                    seconds = index.seconds[frame_numbers(index, stamps[-1:], np.array([resets]))]
                    if seconds[0] != self.timing.seconds[number]:
                        self._correct_timing()
                        number = int(nearest(self.timing.seconds, seconds)[0])
                yield number, frame
                expected = number + stride
        if expected < len(self.timing.seconds):
            self._correct_timing()

    def _correct_timing(self) -> None:
        if not self._is_corrected:
            self.timing = timing_of(self._index, Segment(self._index.path), by_decoding=True)
            self._is_corrected = True

    def _stamped_frames(
        self, filters: Sequence[str], stride: int
    ) -> Generator[tuple[np.ndarray, np.ndarray], None, None]:
        """Each frame comes after the timestamps of the skipped frames before it, and its own."""
        with tempfile.TemporaryDirectory() as folder, Path(folder, "stamps").open("w+") as printed:
            source = timed_whole_input(self._index, Path(folder))
            filters = [*stamp_printing("stamps"), f"select='not(mod(n,{stride}))'", *filters]
            with closing(decode_stream(self._index, source, filters, False, Path(folder))) as frames:
                for number, frame in enumerate(frames):
                    lines = [printed.readline() for _ in range(LINES_PER_STAMP * (stride if number else 1))]
                    yield printed_stamps("".join(lines)), frame
