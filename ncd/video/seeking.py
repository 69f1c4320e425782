"""Reading some of a file's frames and no others, at a cost that does not grow with the file.

ffmpeg's own seeking is inexact in most formats. So it only has to start early enough, and filters do the cutting.
"""

import re
import tempfile
import uuid
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ncd.errors import TransientError
from ncd.video.containers import has_seek_table
from ncd.video.index import MPEG_WRAP_TICKS, RESET_SECONDS, Index, count_resets
from ncd.video.process import Input, Job, Segment, checked_size, reading, run_ffprobe, run_jobs

# A frame shown exactly at a segment's end belongs to the next, whichever way the floats round.
ROUNDING_SECONDS = 1e-6
# The most by which a frame's place in the order of decoding differs from that in the order of display.
REORDER_FRAMES = 17
# Seeking to the very beginning skips the first key frame in some files.
SEEK_MARGIN_SECONDS = 1.0
COPY_BYTES = 1 << 20
# Where a raw stream's parameter sets end and its first picture begins.
FIRST_PICTURE = {
    "h264": rb"\x00\x00\x01[\x01\x21\x41\x61\x25\x45\x65]",
    "hevc": rb"\x00\x00\x01[\x00-\x3f]",
    "m4v": rb"\x00\x00\x01[\xb3\xb6]",
}
# Restamping at an even rate passes each frame through exactly once, in every version of ffmpeg.
# The rate is so low that not even a frame that lasts through a pause is repeated.
RESTAMPING = ("settb=1", "setpts=N*1000000")
RESTAMPED_RATE = "1/1000000"


def frame_range(index: Index, segment: Segment) -> range:
    """The numbers of a segment's frames."""
    edges = np.array([segment.start_seconds or -np.inf, np.inf if segment.end_seconds is None else segment.end_seconds])
    return range(*np.searchsorted(index.seconds, edges - ROUNDING_SECONDS).tolist())


def whole_input(path: Path) -> Input | None:
    """The input for all of a file, if that needs no index."""
    return Input(path) if has_seek_table(path) else None


def frames_input(index: Index, frames: range, folder: Path) -> Input:
    """An input that starts with the first of the frames that can be decoded. It may use a file in `folder`."""
    if len(frames) == len(index.seconds):
        return whole_input(index.path) or _timed_input(index, frames, folder)
    if not index.raw_format:
        return _timed_input(index, frames, folder)
    source, numbers = _counted_input(index, frames, folder)
    first, stop = np.searchsorted(numbers, [frames.start, frames.stop])
    return replace(source, filters=(f"select='between(n,{first},{stop - 1})'",))


def decodable_seconds(index: Index, frames: range) -> np.ndarray:
    """The times of those of the frames that a decoder gives."""
    if frames not in index.decoded:
        with tempfile.TemporaryDirectory() as folder:
            if index.raw_format:
                numbers = _counted_input(index, frames, Path(folder))[1]
                index.decoded[frames] = index.seconds[numbers[(numbers >= frames.start) & (numbers < frames.stop)]]
            else:
                index.decoded[frames] = _timed_seconds(index, frames, Path(folder))
    return np.asarray(index.decoded[frames])


def nearest(times: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For each target, the position of the nearest of the rising times."""
    after = np.searchsorted(times, targets).clip(max=len(times) - 1)
    before = (after - 1).clip(0)
    return np.where(targets <= (times[before] + times[after]) / 2, before, after)


def stamp_printing(file_name: str) -> list[str]:
    """Filters that write each frame's timestamp to a file before they pass the frame on."""
    return ["settb=AVTB", "metadata=add:key=ncd:value=1", f"metadata=print:key=ncd:direct=1:file={file_name}"]


def printed_stamps(text: str) -> np.ndarray:
    return np.array(re.findall(r"^frame:\d+ +pts:(-?\d+)", text, re.MULTILINE), float) / 1e6


def decoder_stamps(index: Index) -> np.ndarray:
    """The timestamp with which each frame leaves the decoder.

    Where packets have no display times, as in AVI, it is that of a later packet: the decoder holds some frames back.
    """
    if index.is_stamped or len(index.stamps) < 2:
        return index.stamps
    if "stamps" not in index.decoded:
        with tempfile.TemporaryDirectory() as folder:
            first = _decode_stamps(Input(index.path, _clock_options(index)), Path(folder), 1)
        delay = max(int(nearest(index.stamps, first)[0]) - index.undecodable, 0) if len(first) else 0
        flushed = index.stamps[-1] + np.median(np.diff(index.stamps)) * np.arange(1, delay + 1)
        index.decoded["stamps"] = np.concatenate([index.stamps[delay:], flushed])
    return np.asarray(index.decoded["stamps"])


def _clock_options(index: Index) -> dict[str, str | None]:
    """ffmpeg must give the timestamps that the index was made from."""
    return {"copyts": None} if index.container else {}


def _timed_input(index: Index, frames: range, folder: Path) -> Input:
    """Frames that are found by their timestamps. In a transport stream, only the bytes around them are read."""
    options, path, filters = _clock_options(index), index.path, []
    if index.raw_format:
        return Input(path)
    first, last = min(max(frames.start, index.undecodable), frames.stop - 1), frames.stop - 1
    key = int(np.searchsorted(index.key_seconds, index.seconds[first], "right")) - 1
    read_from = 0
    if index.container == "mpegts":
        if len(frames) < len(index.seconds) and not np.isnan(index.positions).any():
            read_from = int(np.searchsorted(index.seconds, index.key_seconds[key])) if key >= 0 else 0
            path = _stream_copy(index, index.keys[key] if key >= 0 else 0, last + 2 * REORDER_FRAMES, folder)
            options |= {"format": "mpegts"}
        # The 33 bits of a timestamp run out every 26 hours.
        before = f"if(N,PREV_OUTPTS,round({index.stamps[read_from]:f}/TB))"
        half = MPEG_WRAP_TICKS // 2
        filters.append(f"setpts='{before}+mod(PTS-{before}+{half},{MPEG_WRAP_TICKS})-{half}'")
    elif key > 0 and not index.resets[-1]:
        options |= _seek_options(index, key)
    if first == 0 and len(frames) == len(index.seconds):
        return Input(path, options, tuple(filters))

    stamps = decoder_stamps(index)
    # Halfway to the frames outside, but not across a pause or a reset.
    before_seconds, after_seconds = (
        min(abs(index.seconds[other] - index.seconds[inner]) / 2, 0.01) if 0 <= other < len(stamps) else 0.01
        for inner, other in [(first, first - 1), (last, last + 1)]
    )
    # Variable 1 counts the resets, and variable 0 stays set from the first wanted frame on.
    resets = f"st(1,ld(1)+lt(t,prev_t-{RESET_SECONDS}))"
    reached = f"gte(ld(1),{index.resets[first] - index.resets[read_from]})*gte(t,{stamps[first] - before_seconds:f})"
    filters += ["settb=AVTB", f"select='{resets};st(0,max(ld(0),{reached}))'"]
    if index.resets[first] == index.resets[last] and last < len(stamps) - 1:
        filters.append(f"trim=end={stamps[last] + after_seconds:f}")
    return Input(path, options, tuple(filters))


def _seek_options(index: Index, key: int) -> dict[str, str | None]:
    """Start at this key frame or an earlier one, and leave the clock as it is."""
    seconds = index.key_seconds[key]
    if index.container:
        # Formats without a seek table may land after the time that they are given.
        seconds = index.key_seconds[key - 1] - SEEK_MARGIN_SECONDS
    else:
        # ffmpeg aims a little early, which from the key frame itself would cost a whole group of pictures.
        seconds += SEEK_MARGIN_SECONDS / 2
        if key + 1 < len(index.keys):
            # MP4 seeks by the time of decoding, which for the next key frame may lie before a pause.
            next_key = np.searchsorted(index.seconds, index.key_seconds[key + 1])
            seconds = min(seconds, index.seconds[max(next_key - REORDER_FRAMES, 0)])
    if seconds < SEEK_MARGIN_SECONDS:
        return {}
    return {"ss": f"{seconds:f}", "noaccurate_seek": None} | ({} if index.container else {"itsoffset": f"{seconds:f}"})


def timed_whole_input(index: Index, folder: Path) -> Input:
    """All of a file's frames, with the timestamps of `decoder_stamps`."""
    source = frames_input(index, range(len(index.seconds)), folder)
    return replace(source, options=source.options | _clock_options(index))


def frame_numbers(index: Index, stamps: np.ndarray, resets: np.ndarray) -> np.ndarray:
    """Which frames left the decoder with these timestamps, after so many resets."""
    numbers = np.full(len(stamps), len(index.seconds) - 1)
    for count in np.unique(resets[resets <= index.resets[-1]]):
        start, stop = np.searchsorted(index.resets, np.array([count, count + 1], index.resets.dtype))
        numbers[resets == count] = start + nearest(decoder_stamps(index)[start:stop], stamps[resets == count])
    return numbers


def _timed_seconds(index: Index, frames: range, folder: Path) -> np.ndarray:
    if len(frames) == len(index.seconds):
        stamps = _decode_stamps(timed_whole_input(index, folder), folder, None)
        return index.seconds[np.sort(frame_numbers(index, stamps, count_resets(stamps)))]
    stamps = _decode_stamps(_timed_input(index, frames, folder), folder, len(frames))
    numbers = np.sort(frame_numbers(index, stamps, index.resets[frames.start] + count_resets(stamps)))
    return index.seconds[numbers[numbers < frames.stop]]


def _decode_stamps(source: Input, folder: Path, limit: int | None) -> np.ndarray:
    filters = [*source.filters, *stamp_printing("stamps"), "scale=2:2", *RESTAMPING]
    options = {"format": "null", "vf": ",".join(filters), "r": RESTAMPED_RATE} | ({"frames:v": limit} if limit else {})
    (folder / "stamps").touch()
    _run(Job(source, folder / "nothing", options))
    return printed_stamps((folder / "stamps").read_text())[:limit]


def _run(*jobs: Job) -> None:
    """Damage is expected here, and shows in what is missing. Only the machine's failures are raised."""
    for log in run_jobs(jobs):
        if isinstance(log.error, TransientError):
            raise log.error


def _counted_input(index: Index, frames: range, folder: Path) -> tuple[Input, np.ndarray]:
    """A raw stream of the packets around frames without timestamps, and the numbers of the frames that it gives."""
    earlier_keys = index.keys[index.keys <= frames.start - REORDER_FRAMES]
    packets = range(earlier_keys.max(initial=0), min(frames.stop + REORDER_FRAMES, len(index.sizes)))
    if index.is_raw:
        header = _parameter_sets(index) if packets.start else range(0)
        span = _byte_range(index, packets.start, packets.stop)
        is_all = len(packets) == len(index.sizes)
        path = index.path if is_all else _copy(index.path, [header, span], folder)
        offsets = index.positions[packets.start : packets.stop] + (0 if is_all else len(header) - span.start)
    else:
        path, packets = _demuxed(index, packets, folder)
        sizes = index.sizes[packets.start : packets.stop]
        offsets = sizes.cumsum() - sizes
    source = Input(path, {"format": index.raw_format})
    if ("numbers", packets) not in index.decoded:
        positions = np.array(re.findall(r"^frame\|pkt_pos=(\d+)", run_ffprobe(source, "frame=pkt_pos")[0], re.M), int)
        # Each packet that gave a frame takes one place in the order of display.
        numbers = np.sort(packets.start + (np.searchsorted(offsets, positions + 1) - 1).clip(0))
        # The frames that are shown before the first key frame are decoded after it, and then dropped.
        if len(numbers) > 1 and numbers[1] - numbers[0] <= REORDER_FRAMES:
            numbers[0] = max(numbers[1] - 1, numbers[0])
        index.decoded["numbers", packets] = numbers
    return source, index.decoded["numbers", packets]


def _parameter_sets(index: Index) -> range:
    """Some cameras write these only once, before the first picture."""
    if index.raw_format not in FIRST_PICTURE:
        return range(0)
    position = int(index.positions[index.keys[0]])
    with reading(index.path) as file:
        file.seek(position)
        picture = re.search(FIRST_PICTURE[index.raw_format], file.read(COPY_BYTES))
    return range(position, position + (picture.start() if picture else 0))


def _demuxed(index: Index, packets: range, folder: Path) -> tuple[Path, range]:
    """A raw stream of these packets of an MPEG stream, in which many packets can share a position or have none."""
    (placed,) = np.nonzero(~np.isnan(index.positions))
    start = placed[placed < packets.start - 1].max(initial=0)
    stop = placed[placed > packets.stop].min(initial=len(index.sizes))
    is_all = len(packets) == len(index.sizes)
    copy = index.path if is_all else _stream_copy(index, start, stop, folder)
    source, raw, listing = Input(copy), folder / uuid.uuid4().hex, folder / uuid.uuid4().hex
    options = {"c": "copy", "copyinkf": None, "bsf:v": "setts=ts=N"}
    _run(Job(source, raw, options | {"format": "data"}), Job(source, listing, options | {"format": "framecrc"}))
    if is_all:
        return raw, packets
    sizes = np.array(re.findall(r"^0,(?:[^,]*,){3} *(\d+)", listing.read_text(errors="replace"), re.M), int)

    # The copy starts inside some packet near `start`. The sizes of those that follow tell which.
    def matches(first: int) -> int:
        expected = index.sizes[first : first + len(sizes)]
        return int((expected == sizes[: len(expected)]).sum())

    first = max((start + shift for shift in (0, -1, 1, -2, 2) if 0 <= start + shift <= packets.start), key=matches)
    offsets = np.append(0, sizes.cumsum())[np.clip([packets.start - first, packets.stop - first], 0, len(sizes))]
    return _copy(raw, [range(*offsets)], folder), packets


def _byte_range(index: Index, start: int, stop: int) -> range:
    """From one packet's position to another's, or to the file's end."""
    end = index.positions[stop] if stop < len(index.positions) else checked_size(index.path)
    return range(int(index.positions[start]), int(end))


def _stream_copy(index: Index, start: int, stop: int, folder: Path) -> Path:
    """These packets of an MPEG stream, after the tables with which the file begins."""
    return _copy(index.path, [range(int(index.positions[0])), _byte_range(index, start, stop)], folder)


def _copy(path: Path, spans: Sequence[range], folder: Path) -> Path:
    target = folder / uuid.uuid4().hex
    with target.open("wb") as copy:
        for span in spans:
            for position in range(span.start, span.stop, COPY_BYTES):
                # Opened here, so that a full disk is not blamed on the video.
                with reading(path) as file:
                    file.seek(position)
                    content = file.read(min(COPY_BYTES, span.stop - position))
                copy.write(content)
    return target
