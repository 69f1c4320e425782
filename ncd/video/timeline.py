"""When each frame of a clip is shown. Headers are no guide: they overstate lengths and hide varying rates."""

import json
import re
import tempfile
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np

from ncd.video.process import Job, Segment, VideoError, checked_size, find_program, run_jobs, run_program

MAX_SIDE_PIXELS = 8192
MAX_CLIP_SECONDS = 24 * 3600
SLOW_TO_LIST_BYTES = 1 << 30
# Headers of sound files overstate the length by a few frames.
MIN_SHARE_OF_STATED_LENGTH = 0.9
DISCARD_FLAG = 0x4
UNKNOWN_RIFF_BYTES = 2**32 - 1
NO_TIMESTAMP = -(2**63)


def frame_times(segments: Sequence[Segment], by_decoding: bool = False) -> list[np.ndarray | VideoError]:
    """Each clip's frame times, in seconds from its first frame, or why it cannot be read.

    Listing packets needs no decoding, but a few files hold packets that give no frame.
    """
    too_long = {segment for segment in segments if _seeks_past_limit(segment)}
    listed = [segment for segment in segments if segment not in too_long]
    results: dict[Segment, np.ndarray | VideoError] = dict.fromkeys(too_long, _too_long())
    for segment, (listing, message) in zip(listed, _listings(listed, by_decoding), strict=True):
        try:
            results[segment] = _checked_times(segment, listing, message, by_decoding)
        except VideoError as error:
            results[segment] = error
    return [results[segment] for segment in segments]


def _listings(segments: Sequence[Segment], by_decoding: bool) -> list[tuple[str, str]]:
    """One line for each packet or frame of each clip, and ffmpeg's first error."""
    with tempfile.TemporaryDirectory() as folder:
        jobs = []
        for number, segment in enumerate(segments):
            decoding = {"enc_time_base": "1:90000", "vf": ",".join([*segment.cut_filters(), "scale=2:2"])}
            options = {"format": "framecrc"} | (decoding if by_decoding else {"c": "copy"})
            jobs.append(Job(segment, Path(folder, str(number)), options))
        # Without -xerror a packet cut short passes in silence.
        messages = run_jobs(jobs, *(() if by_decoding else ("-xerror",)))
        return list(zip((job.target.read_text(errors="replace") for job in jobs), messages, strict=True))


def _seeks_past_limit(segment: Segment) -> bool:
    """Whether a large file has frames just past the limit, which shows without reading it through."""
    if (segment.length_seconds or np.inf) <= MAX_CLIP_SECONDS:
        return False
    try:
        if checked_size(segment.path) < SLOW_TO_LIST_BYTES:
            return False
        limit_seconds = (segment.start_seconds or 0) + MAX_CLIP_SECONDS
        beyond = Segment(segment.path, limit_seconds + 1, limit_seconds + 10)
        ((listing, _),) = _listings([beyond], by_decoding=False)
        return len(_parse_listing(listing, beyond)) > 0
    except VideoError:
        return False


def _too_long() -> VideoError:
    return VideoError(f"it is longer than the limit of {MAX_CLIP_SECONDS // 3600} hours")


def _checked_times(segment: Segment, listing: str, message: str, by_decoding: bool) -> np.ndarray:
    times = _parse_listing(listing, segment)
    # Without display times, packets do not tell on which side of a segment's ends their frames fall.
    untimed = not segment.is_whole and str(NO_TIMESTAMP) in listing
    if len(times) == 0 and not untimed:
        raise VideoError(message or "it has no frames" + ("" if segment.is_whole else " in that span"))
    if times.max(initial=0) > MAX_CLIP_SECONDS:
        raise _too_long()
    damaged = message or is_cut_avi(segment.path)
    if by_decoding or not (damaged or untimed):
        return times
    # A listing stops at the first damaged packet, which a decoder may well get past.
    (decoded,) = frame_times([segment], by_decoding=True)
    if isinstance(decoded, VideoError):
        raise decoded
    if damaged:
        _refuse_truncated(segment, decoded)
    return decoded


def is_cut_avi(path: Path) -> bool:
    """Whether an AVI has fewer bytes than it states. ffmpeg says nothing if the cut falls between packets."""
    with path.open("rb") as file:
        tag, stated_bytes = file.read(4), int.from_bytes(file.read(4), "little")
    return tag == b"RIFF" and path.stat().st_size < stated_bytes < UNKNOWN_RIFF_BYTES


def _parse_listing(listing: str, segment: Segment) -> np.ndarray:
    size = re.search(r"^#dimensions 0: (\d+)x(\d+)", listing, re.MULTILINE)
    if size and max(int(size[1]), int(size[2])) > MAX_SIDE_PIXELS:
        raise VideoError(f"its frames are {size[1]}×{size[2]}, over the limit of {MAX_SIDE_PIXELS} a side")
    time_base = re.search(r"^#tb 0: (\d+/\d+)", listing, re.MULTILINE)
    packets = re.findall(r"^0, *(-?\d+), *(-?\d+),[^F\n]*(?:F=0x(\w+))?", listing, re.MULTILINE)
    stamps = [(int(dts), int(pts)) for dts, pts, flags in packets if not int(flags or "0", 16) & DISCARD_FLAG]
    if not (time_base and stamps):
        return np.empty(0)
    decoded_at, shown_at = np.array(stamps).T
    times = np.sort(decoded_at if NO_TIMESTAMP in shown_at else shown_at) * float(Fraction(time_base[1]))
    # Packets are copied from the key frame before a segment's start.
    if not segment.is_whole:
        times = times[times >= 0]
    if segment.length_seconds is not None:
        times = times[times < segment.length_seconds]
    return times - times[:1]


def _refuse_truncated(segment: Segment, times: np.ndarray) -> None:
    entries = "stream=duration,nb_frames,avg_frame_rate:format=duration"
    options = ["-select_streams", "V:0", "-show_entries", entries, "-of", "json"]
    probe = run_program([find_program("ffprobe"), *options, str(segment.path.absolute())])
    if probe.returncode:
        return
    header = json.loads(probe.stdout.decode(errors="replace"))
    stream = header["streams"][0]
    stated_seconds = float(stream.get("duration") or header["format"].get("duration") or 0)
    # ffprobe shortens a cut AVI's duration to fit the file, but keeps its frame count.
    if "nb_frames" in stream and not stream["avg_frame_rate"].startswith("0/"):
        frames_a_second = float(Fraction(stream["avg_frame_rate"]))
        stated_seconds = max(stated_seconds, int(stream["nb_frames"]) / frames_a_second)
    expected_seconds = min(stated_seconds, segment.end_seconds or np.inf) - (segment.start_seconds or 0)
    found_seconds = duration_seconds(times)
    if found_seconds < MIN_SHARE_OF_STATED_LENGTH * expected_seconds:
        raise VideoError(f"it is truncated: {found_seconds:.1f} s of {expected_seconds:.1f} s can be read")


def duration_seconds(times: np.ndarray) -> float:
    """The length of a clip with these frame times, counting the last frame as long as the others."""
    return float(times[-1] * len(times) / max(len(times) - 1, 1))
