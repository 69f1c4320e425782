"""A file's packets on the player's clock. Headers are no guide: they overstate lengths and hide varying rates.

The clock starts with the file's first sound or picture, runs on through a pause, and carries on after a reset.
"""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from ncd.errors import TransientError
from ncd.video.colour import hdr_colours
from ncd.video.containers import INCOMPLETE, ends_inside_packet, has_seek_table, is_mp4
from ncd.video.process import Input, Job, Log, VideoError, run_ffprobe, run_jobs

MAX_SIDE_PIXELS = 8192
DEFAULT_FRAME_SECONDS = 1 / 25
# Timestamps that fall back by more than this have been reset. Less is a recorder's jitter.
RESET_SECONDS = 0.25
# Phones that vary their frame rate stall for less than this.
MIN_PAUSE_SECONDS = 0.9
MPEG_STREAMS = ("mpeg", "mpegts")
MPEG_WRAP_TICKS = 2**33
STEADYING_FRAMES = 51
MAX_SLIP_FRAMES = 4
KEY_FLAG, DISCARD_FLAG = 0x1, 0x4
NO_TIMESTAMP = -(2**63)
# ffmpeg's format for each codec's frames without a container.
RAW_FORMATS = {
    "h264": "h264",
    "hevc": "hevc",
    "mjpeg": "mjpeg",
    "mpeg1video": "mpegvideo",
    "mpeg2video": "mpegvideo",
    "mpeg4": "m4v",
}


@dataclass(frozen=True, eq=False)
class Index:
    """`seconds`, `stamps` and `resets` have one entry for each frame, in the order of display."""

    path: Path
    seconds: np.ndarray  # on the player's clock
    stamps: np.ndarray  # the file's own timestamps, in seconds
    resets: np.ndarray  # how many times the timestamps have been reset
    keys: np.ndarray  # the numbers of the key frames' packets
    key_seconds: np.ndarray
    description: str  # see `Log`
    is_stamped: bool  # whether each packet says when it is shown, and not only when it is decoded
    # The rest is known only where ffprobe made the list.
    container: str = ""
    raw_format: str = ""  # set where frames must be found by counting, for lack of timestamps
    positions: np.ndarray = field(default_factory=lambda: np.empty(0))  # of each packet in the file, or NaN
    sizes: np.ndarray = field(default_factory=lambda: np.empty(0))
    undecodable: int = 0  # the frames before the first key frame
    is_damaged: bool = False
    is_cut: bool = False  # it ends inside a packet
    stated_seconds: float = 0.0  # where the header says that it ends
    decoded: dict[Any, Any] = field(default_factory=dict)  # what decoding has since found out, so that it runs once

    @property
    def hdr(self) -> str:
        return hdr_colours(self.description)

    @property
    def is_raw(self) -> bool:
        return _is_raw(self.container)


def list_files(paths: Sequence[Path]) -> list[Index | VideoError]:
    """One ffmpeg lists many sound files at once. ffprobe takes the rest one by one, and changes no timestamp."""
    with tempfile.TemporaryDirectory() as folder:
        jobs = {
            path: Job(Input(path.absolute()), Path(folder, str(number)), {"format": "framecrc", "c": "copy"})
            for number, path in enumerate(paths)
            if has_seek_table(path)
        }
        # Without -xerror a packet cut short passes in silence.
        logs = dict(zip(jobs, run_jobs(list(jobs.values()), "-xerror"), strict=True))
        results: list[Index | VideoError] = []
        for path in paths:
            log = logs.get(path, Log())
            try:
                if isinstance(log.error, TransientError):
                    raise log.error
                is_damaged = path in jobs and (log.error is not None or ends_inside_packet(path))
                index = _from_framecrc(jobs[path], log) if path in jobs and not is_damaged else None
                results.append(index or _from_ffprobe(path.absolute(), is_damaged))
            except VideoError as error:
                results.append(error)
    return results


def _from_framecrc(job: Job, log: Log) -> Index | None:
    """None for a file that pauses and has no display times, since that takes more than the packets tell."""
    path, listing = job.input.path, job.target.read_text(errors="replace")
    if size := re.search(r"^#dimensions 0: (\d+)x(\d+)", listing, re.MULTILINE):
        _refuse_huge_frames(int(size[1]), int(size[2]))
    time_base = re.search(r"^#tb 0: (\d+/\d+)", listing, re.MULTILINE)
    packets = re.findall(r"^0, *(-?\d+), *(-?\d+),[^F\n]*(?:F=0x(\w+))?", listing, re.MULTILINE)
    if not (time_base and packets):
        raise VideoError("it has no frames")
    dts, pts, flags = np.array([(int(dts), int(pts), int(flags or "1", 16)) for dts, pts, flags in packets]).T
    is_stamped = NO_TIMESTAMP not in pts
    stamps = (pts if is_stamped else dts) * float(Fraction(time_base[1]))
    seconds = np.sort(stamps[flags & DISCARD_FLAG == 0])
    if not is_stamped and np.diff(seconds).max(initial=0) > MIN_PAUSE_SECONDS:
        return None
    keys = np.flatnonzero(flags & KEY_FLAG)
    resets = np.zeros(len(seconds), np.int8)
    return Index(path, seconds, seconds, resets, keys, stamps[keys], log.description, is_stamped)


def _from_ffprobe(path: Path, is_damaged: bool) -> Index:
    header, numbers, flags, log = _probe(path)
    pts, dts, durations, sizes, positions = numbers.T
    container, tick_seconds = header["format_name"], float(Fraction(header["time_base"]))
    is_raw, is_stamped = _is_raw(container), not np.isnan(pts).any()
    known_durations = durations[durations > 0]
    frame_ticks = np.median(known_durations) if len(known_durations) else DEFAULT_FRAME_SECONDS / tick_seconds
    if is_raw:
        dts = pts = np.arange(len(sizes)) * frame_ticks
        positions = np.where(np.isnan(positions), sizes.cumsum() - sizes, positions)
    if is_stamped:
        dts[np.isnan(dts)] = pts[np.isnan(dts)]
    dts = _filled(dts, frame_ticks)
    if container in MPEG_STREAMS:
        dts = np.unwrap(dts, period=MPEG_WRAP_TICKS)
        pts = dts + (pts - dts + MPEG_WRAP_TICKS / 2) % MPEG_WRAP_TICKS - MPEG_WRAP_TICKS / 2
    positions[0] = np.nan_to_num(positions[0])
    is_counted = is_raw or container == "mpeg" or (container == "mpegts" and np.isnan(pts + positions).any())
    raw_format = RAW_FORMATS.get(header["codec_name"], "") if is_counted else ""
    resets = count_resets(dts * tick_seconds)
    if container in MPEG_STREAMS and not is_stamped:
        breaks = np.flatnonzero(np.abs(np.diff(dts)) * tick_seconds > RESET_SECONDS) + 1
        dts = np.concatenate([_steadied(run, frame_ticks) for run in np.split(dts, breaks)])
    # Without display times, frames are shown at the pace at which they are decoded, and a little later.
    delays = (pts - dts)[~np.isnan(pts)]
    stamps = (pts if is_stamped else dts + (delays[0] if raw_format and len(delays) else 0)) * tick_seconds
    origin = 0.0 if is_raw else float(header.get("start_time", stamps.min()))
    seconds = stamps + _clock_offsets(stamps, resets, origin, frame_ticks * tick_seconds)[resets]
    if not (is_stamped or raw_format) and (held_back := int(header.get("has_b_frames", 0))) < len(seconds):
        # A frame is shown when a later packet is decoded, which matters beside a pause.
        later = _filled(np.append(seconds[held_back:], np.full(held_back, np.nan)), frame_ticks * tick_seconds)
        seconds = later - (later[0] - seconds[0])

    keys = np.flatnonzero([flag[0] == "K" for flag in flags])
    shown = np.flatnonzero(["D" not in flag for flag in flags])
    shown = shown[np.argsort(seconds[shown], kind="stable")]
    # Errors are usual before the first key frame, and a joined MPEG stream has a corrupt packet at each joint.
    is_damaged |= log.error is not None and not (len(keys) and keys[0] > 0)
    is_damaged |= log.has_corrupt_packet and container not in MPEG_STREAMS
    stated_seconds = 0.0 if is_raw or container in MPEG_STREAMS else _stated_seconds(header, origin)
    return Index(
        path,
        seconds[shown],
        stamps[shown],
        resets[shown],
        keys,
        seconds[keys],
        log.description,
        is_stamped and not is_raw,
        container,
        raw_format,
        positions,
        sizes,
        undecodable=int(np.searchsorted(seconds[shown], seconds[keys[0]])) if len(keys) else 0,
        is_damaged=is_damaged,
        is_cut=ends_inside_packet(path),
        stated_seconds=stated_seconds,
    )


def _probe(path: Path) -> tuple[dict[str, str], np.ndarray, list[str], Log]:
    """The header's known fields; each packet's pts, dts, duration, size and position; its flags; and the log."""
    entries = (
        "packet=pts,dts,duration,size,pos,flags:format=format_name,start_time,duration:"
        "stream=codec_name,has_b_frames,width,height,time_base,start_pts,duration_ts,nb_frames"
    )
    try:
        listing, log = run_ffprobe(Input(path), entries)
    except VideoError as error:
        if "moov atom" in error.reason or "reading header" in error.reason:
            raise VideoError(f"{INCOMPLETE}: its index is missing" if is_mp4(path) else "it is not a video") from None
        raise
    sections = "|".join(re.findall(r"(?:^|\|)(?:stream|format)\|.*", listing, re.MULTILINE))
    header = {name: value for name, value in re.findall(r"(\w+)=([^|\s]*)", sections) if value != "N/A"}
    if "time_base" not in header:
        raise VideoError("it has no video stream")
    _refuse_huge_frames(int(header.get("width", 0)), int(header.get("height", 0)))
    pattern = r"^packet\|pts=(.*?)\|dts=(.*?)\|duration=(.*?)\|size=(.*?)\|pos=(.*?)\|flags=(\w+)"
    packets = re.findall(pattern, listing.replace("N/A", "nan"), re.MULTILINE)
    if not packets:
        raise VideoError(f"{INCOMPLETE}: it has no frames" if is_mp4(path) and log.error else "it has no frames")
    numbers = np.array([list(map(float, packet[:-1])) for packet in packets])
    return {"codec_name": ""} | header, numbers, [packet[-1] for packet in packets], log


def _is_raw(container: str) -> bool:
    return container in (*RAW_FORMATS.values(), "jpeg_pipe")


def _filled(stamps: np.ndarray, step: float) -> np.ndarray:
    """Each missing stamp lies one step after the one before it."""
    numbers = np.arange(len(stamps))
    (known,) = np.nonzero(~np.isnan(stamps))
    if len(known) == 0:
        return numbers * step
    anchors = known[(np.searchsorted(known, numbers, "right") - 1).clip(0)]
    return np.asarray(stamps[anchors] + (numbers - anchors) * step)


def _steadied(stamps: np.ndarray, step: float) -> np.ndarray:
    """Where small frames share one timestamp, it is at times given to the wrong one, until the next puts it right."""
    from scipy.ndimage import median_filter

    # A median leaves pauses, and a steady drift, as they are.
    drift = stamps - np.arange(len(stamps)) * step
    correction = median_filter(drift, STEADYING_FRAMES, mode="nearest") - drift
    return np.asarray(stamps + correction * (np.abs(correction) <= MAX_SLIP_FRAMES * step))


def count_resets(stamps: np.ndarray) -> np.ndarray:
    return np.cumsum(np.diff(stamps, prepend=stamps[:1]) < -RESET_SECONDS)


def _clock_offsets(stamps: np.ndarray, resets: np.ndarray, origin: float, frame_seconds: float) -> np.ndarray:
    """What turns a stamp into the player's time, after each number of resets."""
    starts = np.flatnonzero(np.diff(resets, prepend=-1))
    firsts, lasts = np.minimum.reduceat(stamps, starts), np.maximum.reduceat(stamps, starts)
    return np.cumsum([-origin, *(lasts[:-1] + frame_seconds - firsts[1:])])


def _stated_seconds(header: dict[str, str], origin: float) -> float:
    tick_seconds = Fraction(header["time_base"])
    if "duration_ts" not in header:
        return float(header.get("duration", 0))
    seconds = int(header["duration_ts"]) * tick_seconds
    # ffprobe shortens a cut AVI's duration to fit the file, but keeps its frame count.
    if header["format_name"] == "avi":
        seconds = max(seconds, int(header.get("nb_frames", 0)) * tick_seconds)
    return float(int(header.get("start_pts", 0)) * tick_seconds + seconds) - origin


def _refuse_huge_frames(width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE_PIXELS:
        raise VideoError(f"its frames are {width}×{height}, over the limit of {MAX_SIDE_PIXELS} a side")
