"""When each frame of a clip is shown, on the player's clock, and where frames are missing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ncd.video.containers import INCOMPLETE
from ncd.video.index import DEFAULT_FRAME_SECONDS, MIN_PAUSE_SECONDS, Index
from ncd.video.index_cache import indexes
from ncd.video.media import Span
from ncd.video.process import Segment, VideoError
from ncd.video.seeking import decodable_seconds, frame_range

MAX_CLIP_SECONDS = 24 * 3600
# Headers of sound files overstate the length by a few frames.
MIN_SHARE_OF_STATED_LENGTH = 0.9
# Slow footage is not paused: a pause is also this many times as long as the frames around it.
MIN_PAUSE_FRAMES = 3
# Sound files hold single packets that give no frame, such as a picture's second field.
MIN_HOLE_FRAMES = 3
# In a sound file, the picture may start or end this much apart from the sound.
SLACK_SECONDS = 0.5
IN_A_HOLE = "its frames in that span cannot be decoded"


@dataclass(frozen=True, eq=False)
class Timing:
    """The frames of a clip that can be decoded."""

    seconds: np.ndarray  # when each is shown
    holes: list[Span] = field(default_factory=list)  # where others cannot be decoded
    hdr: str = ""  # see `hdr_colours`
    is_cut: bool = False  # the file ends inside a packet, and does not say how long it was

    @cached_property
    def ends(self) -> np.ndarray:
        """When each frame gives way to the next, or to a pause or a hole."""
        intervals = np.diff(self.seconds)
        if len(intervals) == 0:
            return self.seconds + DEFAULT_FRAME_SECONDS
        padded = np.pad(intervals, (2, 3), constant_values=np.quantile(intervals, 0.5, method="lower"))
        usual = np.median(np.lib.stride_tricks.sliding_window_view(padded, 5), axis=1)
        is_last = np.append(intervals > np.maximum(MIN_PAUSE_SECONDS, MIN_PAUSE_FRAMES * usual[:-1]), True)
        before_holes = np.searchsorted(self.seconds, [start for start, _ in self.holes]) - 1
        is_last[before_holes[before_holes >= 0]] = True
        following = np.append(self.seconds[1:], np.inf)
        return np.where(is_last, np.minimum(self.seconds + usual, following), following)

    @cached_property
    def stretches(self) -> list[range]:
        """The numbers of the frames between one pause or hole and the next."""
        starts = [0, *(np.flatnonzero(self.ends[:-1] < self.seconds[1:]) + 1).tolist()]
        return list(map(range, starts, [*starts[1:], len(self.seconds)]))

    @property
    def start_seconds(self) -> float:
        """0 unless the picture starts late. The few frames by which a codec's sound leads do not count."""
        return float(self.seconds[0]) if self.seconds[0] > SLACK_SECONDS or self._starts_with_hole else 0.0

    @property
    def end_seconds(self) -> float:
        return float(self.ends[-1])

    @property
    def pauses(self) -> list[Span]:
        """Where a whole file has recorded nothing, a late start included."""
        edges = [0.0, *(float(self.ends[stretch[-1]]) for stretch in self.stretches)]
        starts = [self.start_seconds, *(float(self.seconds[stretch[0]]) for stretch in self.stretches[1:])]
        hole_ends = {end for _, end in self.holes}
        return [[start, end] for start, end in zip(edges, starts, strict=False) if start < end and end not in hole_ends]

    @property
    def _starts_with_hole(self) -> bool:
        return bool(self.holes) and self.holes[0][0] < self.seconds[0]


def frame_times(segments: Sequence[Segment], by_decoding: bool = False) -> list[Timing | VideoError]:
    """Each clip's timing, or why it cannot be read.

    Listing packets needs no decoding, but misses some damage. A file that shows any is decoded in any case.
    """
    results: list[Timing | VideoError] = []
    for segment, index in zip(segments, indexes([segment.path for segment in segments]), strict=True):
        try:
            results.append(index if isinstance(index, VideoError) else timing_of(index, segment, by_decoding))
        except VideoError as error:
            results.append(error)
    return results


def timing_of(index: Index, segment: Segment, by_decoding: bool = False) -> Timing:
    frames = frame_range(index, segment)
    if not frames:
        _refuse_incomplete(index, segment, frames, 0.0)
        raise VideoError("it has no frames" + ("" if segment.is_whole else " in that span"))
    listed = index.seconds[frames.start : frames.stop]
    if listed[-1] - listed[0] > MAX_CLIP_SECONDS:
        raise VideoError(f"it is longer than the limit of {MAX_CLIP_SECONDS // 3600} hours")
    # Without timestamps, only decoding tells on which side of a segment's ends a frame falls.
    if by_decoding or index.is_damaged or (index.raw_format and len(frames) < len(index.seconds)):
        seconds = decodable_seconds(index, frames)
    else:
        seconds = listed[max(index.undecodable - frames.start, 0) :]
    if len(seconds) == 0:
        raise VideoError("none of its frames can be decoded" if segment.is_whole else IN_A_HOLE)
    is_cut = index.is_cut and not index.stated_seconds and frames.stop == len(index.seconds)
    if len(seconds) == len(listed) and not index.is_damaged:
        return Timing(seconds, [], index.hdr, is_cut)
    holes, found = _holes(Timing(listed), seconds), Timing(seconds)
    if index.is_damaged:
        # Where the damage is in the container, the packets are missing too.
        known_ends = {end for _, end in holes}
        holes += [pause for pause in found.pauses if pause[0] > 0 and pause[1] not in known_ends]
    stated_end = _refuse_incomplete(index, segment, frames, found.end_seconds)
    if stated_end - found.end_seconds > SLACK_SECONDS:
        holes = [hole for hole in holes if hole[0] < seconds[-1]] + [[found.end_seconds, stated_end]]
    return Timing(seconds, sorted(holes), index.hdr, is_cut)


def _holes(listed: Timing, decoded_seconds: np.ndarray) -> list[Span]:
    is_missing = np.pad(~np.isin(listed.seconds, decoded_seconds), 1)
    runs = np.flatnonzero(np.diff(is_missing)).reshape(-1, 2)
    ends = np.append(listed.seconds, listed.end_seconds)
    return [[float(ends[start]), float(ends[stop])] for start, stop in runs if stop - start >= MIN_HOLE_FRAMES]


def _refuse_incomplete(index: Index, segment: Segment, frames: range, found_end_seconds: float) -> float:
    """Raise if a clip that reaches a damaged file's end is far shorter than stated. Returns where it should end."""
    if not index.is_damaged or frames.stop < len(index.seconds):
        return 0.0
    start = segment.start_seconds or 0
    end = min(index.stated_seconds, segment.end_seconds or np.inf)
    found = max(found_end_seconds - start, 0)
    if found < MIN_SHARE_OF_STATED_LENGTH * (end - start):
        raise VideoError(f"{INCOMPLETE}: {found:.1f} s of {end - start:.1f} s can be read")
    return float(end)
