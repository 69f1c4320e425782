"""When each frame of a clip is shown. Headers are not trusted: they overstate lengths and hide variable rates."""

import re
import tempfile
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import ffmpeg
import numpy as np

from ncd.video.process import Job, Segment, VideoError, run_jobs

MAX_SIDE_PIXELS = 8192
MAX_CLIP_SECONDS = 24 * 3600
# Headers of sound files overstate the length by a few frames.
MIN_SHARE_OF_STATED_LENGTH = 0.9
DISCARD_FLAG = 0x4
NO_TIMESTAMP = -(2**63)


def frame_times(segments: Sequence[Segment], by_decoding: bool = False) -> list[np.ndarray | VideoError]:
    """Each clip's frame times, in seconds from its first frame, or why it cannot be read.

    Listing packets needs no decoding, but a few files hold packets that give no frame.
    """
    codec = {"enc_time_base": "1:90000", "vf": "scale=2:2"} if by_decoding else {"c": "copy"}
    with tempfile.TemporaryDirectory() as folder:
        jobs = [
            Job(segment, Path(folder, str(number)), {"format": "framecrc", **codec})
            for number, segment in enumerate(segments)
        ]
        # Without -xerror a packet cut short passes in silence.
        complaints = run_jobs(jobs, *(() if by_decoding else ("-xerror",)))
        results: list[np.ndarray | VideoError] = []
        for job, complaint in zip(jobs, complaints, strict=True):
            try:
                results.append(_checked_times(job, complaint, by_decoding))
            except VideoError as error:
                results.append(error)
        return results


def _checked_times(job: Job, complaint: str, by_decoding: bool) -> np.ndarray:
    segment = job.segment
    if segment.path.stat().st_size == 0:
        raise VideoError("the file is empty")
    times = _parse_listing(job.target.read_text(errors="replace"), segment)
    if len(times) == 0:
        raise VideoError(complaint or "it has no frames" + (" in that span" if segment.start_seconds else ""))
    if times[-1] > MAX_CLIP_SECONDS:
        raise VideoError(f"it is longer than the limit of {MAX_CLIP_SECONDS // 3600} hours")
    if complaint and not by_decoding:
        # The listing stopped at the first damaged packet, which a decoder may well get past.
        (decoded,) = frame_times([segment], by_decoding=True)
        if isinstance(decoded, VideoError):
            raise decoded
        _refuse_truncated(segment, decoded)
        return decoded
    return times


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
    if segment.start_seconds:
        times = times[times >= 0]
    if segment.end_seconds is not None:
        times = times[times < segment.end_seconds - (segment.start_seconds or 0)]
    return times - times[:1]


def _refuse_truncated(segment: Segment, times: np.ndarray) -> None:
    try:
        header = ffmpeg.probe(str(segment.path.absolute()), select_streams="V:0")
    except (ffmpeg.Error, UnicodeDecodeError):
        return
    stream = header["streams"][0]
    stated_seconds = float(stream.get("duration") or header["format"].get("duration") or 0)
    # ffprobe shortens a cut AVI's duration to fit the file, but keeps its frame count.
    if "nb_frames" in stream and stream["avg_frame_rate"] != "0/0":
        stated_seconds = max(stated_seconds, int(stream["nb_frames"]) / Fraction(stream["avg_frame_rate"]))
    expected_seconds = min(stated_seconds, segment.end_seconds or np.inf) - (segment.start_seconds or 0)
    found_seconds = duration_seconds(times)
    if found_seconds < MIN_SHARE_OF_STATED_LENGTH * expected_seconds:
        raise VideoError(f"it is truncated: {found_seconds:.1f} s of {expected_seconds:.1f} s can be read")


def duration_seconds(times: np.ndarray) -> float:
    """The length of a clip with these frame times, counting the last frame as long as the others."""
    return float(times[-1] * len(times) / max(len(times) - 1, 1))
