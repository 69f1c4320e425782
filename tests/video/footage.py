"""Tiny videos whose content is known exactly."""

import json
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

H264 = "-c:v libx264 -preset veryfast -crf 10 -pix_fmt yuv420p"


def run_ffmpeg(*arguments: str | Path) -> None:
    subprocess.run(["ffmpeg", "-nostdin", "-y", "-v", "error", *arguments], check=True)


def film(path: Path, source: str, options: str = H264) -> Path:
    """Encode the lavfi graph `source`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    run_ffmpeg("-f", "lavfi", "-i", source, *options.split(), path.absolute())
    return path


def counter(seconds: float = 4, size: str = "64x48", rate: float = 25) -> str:
    """Frames that show their number in binary, as eight black or white bars."""
    return f"nullsrc=s={size}:r={rate}:d={seconds},format=gray,geq=lum='255*mod(floor(N/2^floor(8*X/W)),2)'"


def counted(frames: list[np.ndarray] | np.ndarray) -> list[int]:
    bars = (np.array_split(frame, 8, axis=1) for frame in frames)
    return [sum(2**place for place, bar in enumerate(row) if bar.mean() > 128) for row in bars]


def drift(x_per_second: float = 25, y_per_second: float = 0, seconds: float = 0.4, rate: float = 25) -> str:
    """A 64×48 texture that moves right and down by so many pixels a second."""
    x, y = f"(X-({x_per_second})*T)", f"(Y-({y_per_second})*T)"
    texture = f"128+35*sin({x}/3)+35*sin({y}/2.5)+30*sin({x}/5+{y}/4)"
    return f"nullsrc=s=64x48:r={rate}:d={seconds},format=gray,geq=lum={texture}"


def motion(flow: np.ndarray) -> np.ndarray:
    """The median x and y of each field `[..., H, W, 2]`."""
    return np.median(flow, axis=(-3, -2))


def numbered(path: Path, numbers: Sequence[int], options: str, rate: int = 25) -> Path:
    """Encode frames that show these numbers as twelve bars, above some noise, at an even rate."""
    bits = (np.array(numbers)[:, None] >> np.arange(12)) & 1
    frames = np.repeat((255 * bits).astype(np.uint8), 8, axis=1)[:, None].repeat(48, axis=1)
    frames[:, 40:] = np.random.default_rng(0).integers(100, 156, frames[:, 40:].shape)
    source = f"-f rawvideo -pix_fmt gray -s 96x48 -r {rate} -i -"
    command = ["ffmpeg", "-y", "-v", "error", *source.split(), *options.split()]
    subprocess.run([*command, path], input=frames.tobytes(), check=True)
    return path


def numbers_shown(frames: Iterable[np.ndarray]) -> list[int]:
    """What `numbered` frames show."""
    bars = (np.array_split(frame[: len(frame) // 2], 12, axis=1) for frame in frames)
    return [sum(2**place for place, bar in enumerate(row) if bar.mean() > 128) for row in bars]


def spoil(path: Path, packets: range) -> Path:
    """Overwrite these video packets of an MP4 with zeros."""
    options = "-v error -select_streams V:0 -show_entries packet=size,pos -of json"
    probe = ["ffprobe", *options.split(), path]
    content = bytearray(path.read_bytes())
    for packet in json.loads(subprocess.check_output(probe))["packets"][packets.start : packets.stop]:
        position, size = int(packet["pos"]), int(packet["size"])
        content[position : position + size] = bytes(size)
    path.write_bytes(content)
    return path
