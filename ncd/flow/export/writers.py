"""The files of each format. All take flow `[H, W, 2]` one field at a time."""

import struct
import subprocess
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, starmap
from pathlib import Path

import cv2
import ffmpeg
import numpy as np

from ncd.core.parallel import map_stream
from ncd.flow.export import FileFormat
from ncd.flow.export.settings import ExportSettings
from ncd.video.clip import encode_frame
from ncd.video.process import VideoError, command_line, first_error

# OpenCV's default, which denseflow leaves as it is.
JPEG_QUALITY = 95
MOST_WRITERS = 8


def write_flows(
    flows: Iterator[np.ndarray], folder: Path, settings: ExportSettings, frame_rate: float, workers: int
) -> None:
    first = next(flows, None)
    if first is None:
        raise VideoError(f"it has too few frames for a step of {settings.step}")
    flows = chain([first], flows)
    height, width, _ = first.shape
    match settings.format:
        case FileFormat.JPG:
            _write_each(partial(_write_jpegs, folder, settings.bound), _with_endings(flows, settings.step), workers)
        case FileFormat.FLO:
            header = struct.pack("<4sii", b"PIEH", width, height)
            for ending, flow in _with_endings(flows, settings.step):
                (folder / f"flow_{ending}.flo").write_bytes(header + flow.tobytes())
        case FileFormat.NPY:
            _write_npy(flows, folder / "flow.npy", first.shape)
        case FileFormat.PREVIEW:
            pictures = (colour(flow, settings.bound) for flow in flows)
            _write_video(pictures, folder / "flow.mp4", f"{width}x{height}", frame_rate)


def saving_frames(frames: Iterable[np.ndarray], folder: Path) -> Iterator[np.ndarray]:
    """Pass the RGB frames on, saving each under denseflow's name."""
    for number, frame in enumerate(frames):
        (folder / f"img_{number:05d}.jpg").write_bytes(encode_frame(frame, JPEG_QUALITY))
        yield frame


def quantise(flow: np.ndarray, bound: float) -> np.ndarray:
    """denseflow's levels: round(255 (v + B) / 2B), saturated."""
    return np.rint(255 * (flow.clip(-bound, bound) + bound) / (2 * bound)).astype(np.uint8)


def colour(flow: np.ndarray, bound: float) -> np.ndarray:
    """uint8 RGB: hue is the direction, red for rightward; white is rest and full colour is `bound` pixels."""
    speed, degrees = cv2.cartToPolar(flow[..., 0], flow[..., 1], angleInDegrees=True)
    # The root keeps slow motion visible.
    saturation = np.sqrt(np.minimum(speed / bound, 1))
    hsv = np.dstack([degrees, saturation, np.ones_like(speed)])
    return cv2.convertScaleAbs(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB), alpha=255)


def _with_endings(flows: Iterable[np.ndarray], step: int) -> Iterator[tuple[str, np.ndarray]]:
    """denseflow names a field by its step, unless that is 1, and by the frame that it starts from."""
    prefix = "" if step == 1 else f"p{step}_" if step > 0 else f"m{-step}_"
    return ((f"{prefix}{number:05d}", flow) for number, flow in enumerate(flows, max(0, -step)))


def _write_each(
    write: Callable[[str, np.ndarray], None], fields: Iterable[tuple[str, np.ndarray]], workers: int
) -> None:
    """One thread encodes fewer fields than a GPU gives."""
    if workers == 1:
        deque(starmap(write, fields), maxlen=0)
    else:
        deque(map_stream(lambda field: write(*field), fields, min(workers, MOST_WRITERS)), maxlen=0)


def _write_jpegs(folder: Path, bound: float, ending: str, flow: np.ndarray) -> None:
    for axis, levels in zip("xy", cv2.split(quantise(flow, bound)), strict=True):
        jpeg = cv2.imencode(".jpg", levels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
        (folder / f"flow_{axis}_{ending}.jpg").write_bytes(jpeg.data)


def _write_npy(flows: Iterable[np.ndarray], path: Path, field_shape: tuple[int, ...]) -> None:
    header = {"descr": "<f4", "fortran_order": False}
    with path.open("wb") as file:
        # numpy pads the header so that the first axis can grow in place.
        np.lib.format.write_array_header_1_0(file, header | {"shape": (0, *field_shape)})
        count = 0
        for flow in flows:
            file.write(flow.tobytes())
            count += 1
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header | {"shape": (count, *field_shape)})


def _write_video(pictures: Iterable[np.ndarray], path: Path, size: str, frame_rate: float) -> None:
    source = ffmpeg.input("pipe:", format="rawvideo", pix_fmt="rgb24", s=size, framerate=f"{frame_rate:.3f}")
    # Players want 4:2:0 colour, which needs even sides.
    output = source.output(str(path.absolute()), vf="scale=ceil(iw/2)*2:ceil(ih/2)*2", pix_fmt="yuv420p")
    with tempfile.TemporaryFile() as log:
        # If ffmpeg stops reading, its log says why.
        with (
            suppress(BrokenPipeError),
            subprocess.Popen(command_line([output]), stdin=subprocess.PIPE, stderr=log) as process,
        ):
            assert process.stdin is not None
            process.stdin.writelines(picture.tobytes() for picture in pictures)
        log.seek(0)
        if error := first_error(log.read(), process.wait(), path):
            raise VideoError(f"its preview cannot be written: {error}")
