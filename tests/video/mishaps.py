"""Numbered footage as cameras and networks leave it: paused, reset, late, cut or damaged."""

from dataclasses import dataclass
from pathlib import Path

from tests.video.footage import numbered, run_ffmpeg, spoil

RATE = 25
GOP = 10
X264 = f"-c:v libx264 -preset veryfast -pix_fmt yuv420p -g {GOP} -sc_threshold 0"
X265 = f"-c:v libx265 -preset ultrafast -pix_fmt yuv420p -x265-params log-level=none:keyint={GOP}:scenecut=0"
MPEG = f"-q:v 4 -bf 2 -g {GOP} -sc_threshold 1000000000"
STREAM_MISHAPS = ["none", "joined pause", "jump", "reset", "late"]
# Each file's encoding, and what can befall it.
FILES = {
    "h264.mp4": (X264, ["none", "pause", "late", "hole"]),
    "mpeg4.mov": (f"-c:v mpeg4 {MPEG} -bf 0", ["hole"]),
    "open_gop.mp4": (X265, ["none", "pause"]),
    "h264.mkv": (X264, ["pause", "late"]),
    "h264.flv": (X264, ["pause"]),
    "wmv2.wmv": (f"-q:v 4 -g {GOP}", ["pause"]),
    "h264.avi": (X264, ["none", "pause"]),
    "mpeg4.avi": (f"-c:v mpeg4 {MPEG}", ["none"]),
    "h264.ts": (X264, [*STREAM_MISHAPS, "pause", "mid-GOP", "wrap"]),
    "hevc.m2ts": (X265, ["none", "reset"]),
    "mpeg2.ts": (f"-c:v mpeg2video {MPEG}", ["reset"]),
    "mpeg2.mpg": (f"-c:v mpeg2video {MPEG}", STREAM_MISHAPS),
    "h264.mpg": (X264, ["none", "reset"]),
    "raw.h264": (X264, ["none", "mid-GOP"]),
    "one_header.h264": (X264, ["one header"]),
    "raw.h265": (X265, ["none"]),
    "raw.mjpeg": ("-q:v 4 -pix_fmt yuvj420p", ["none"]),
    "raw.m2v": (MPEG, ["none"]),
}


@dataclass
class Footage:
    path: Path
    numbers: list[int]  # frame n is due at n / RATE, and shows n modulo 4096
    gap: tuple[int, int] | None = None
    lead_seconds: float = 0  # by which the sound's codec starts early


def joined(path: Path, options: str, *parts: tuple[range, float]) -> Path:
    """Streams that start at the given timestamps, one after the other."""
    contents = [numbered(path, part, f"{options} -output_ts_offset {10 + at}").read_bytes() for part, at in parts]
    path.write_bytes(b"".join(contents))
    return path


def make(path: Path, options: str, mishap: str, start: int = 60, stop: int = 110, total: int = 200) -> Footage:
    """The mishap takes the frames from `start` until `stop`."""
    everything, rest = list(range(total)), [*range(start), *range(stop, total)]
    match mishap:
        case "pause":
            numbered(path, everything, f"-vf select=lt(n\\,{start})+gte(n\\,{stop}) -fps_mode vfr {options}")
            return Footage(path, rest, (start, stop))
        case "joined pause" | "jump":
            after = range(stop, total) if mishap == "joined pause" else range(90_000, 90_000 + total - stop)
            joined(path, options, (range(start), 0), (after, after.start / RATE))
            return Footage(path, [*range(start), *after], (start, after.start))
        case "reset":
            joined(path, options, (range(start), 500), (range(start, stop), 0), (range(stop, total), 0))
        case "wrap":
            numbered(path, everything, f"{options} -output_ts_offset {2**33 / 90_000 - start / RATE - 1.4}")
        case "late":
            picture = numbered(path.with_stem("picture"), range(start, total), options)
            sound = ["-f", "lavfi", "-i", "sine=d=5:r=48000", "-c:a", "mp2" if path.suffix != ".mp4" else "alac"]
            run_ffmpeg("-itsoffset", str(start / RATE), "-i", picture, *sound, "-c:v", "copy", path)
            return Footage(path, everything[start:], (0, start), 0.011)
        case "hole":
            spoil(numbered(path, everything, options), range(start, stop))
            return Footage(path, rest, (start, stop))
        case "mid-GOP":
            whole = numbered(path.with_stem("whole"), range(-GOP + 3, total), f"{options} -bf 0 -g {start + GOP - 3}")
            run_ffmpeg("-i", whole, "-c", "copy", "-bsf:v", f"noise=drop=lt(n\\,{GOP - 3})", path)
            return Footage(path, everything[start:], (0, start))
        case "one header":
            head, *groups = numbered(path, everything, options).read_bytes().split(b"\0\0\0\1\x67")
            pictures = [group[group.index(b"\0\0\1\x65") :] for group in groups[1:]]
            path.write_bytes(head + b"\0\0\0\1\x67" + groups[0] + b"".join(pictures))
        case _:
            numbered(path, everything, options)
    return Footage(path, everything)
