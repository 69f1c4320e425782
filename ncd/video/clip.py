"""A decoded clip: its frames and flow fields as JPEG images, in a run of tar members."""

import hashlib
import io
import json
import tarfile
from functools import cached_property

import cv2
import numpy as np
from PIL import Image

from ncd.video.sampling import Sampling

ZERO_FLOW_LEVEL = 128
FLOW_LEVELS = 127
BLOCK_BYTES = tarfile.BLOCKSIZE


def encode_frame(rgb: np.ndarray, quality: int) -> bytes:
    return _jpeg(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), quality)


def decode_frame(jpeg: bytes | memoryview) -> np.ndarray:
    """uint8 RGB `[H, W, 3]`."""
    return np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB))


def jpeg_size(jpeg: bytes | memoryview) -> tuple[int, int]:
    """Height and width, from the header alone."""
    width, height = Image.open(io.BytesIO(jpeg)).size
    return height, width


def encode_flow(flow: np.ndarray, quality: int) -> tuple[bytes, float]:
    """A grey image of flow `[H, W, 2]`, x above y, and the pixels of motion that its full range stands for.

    Each field has its own bound, because a fixed one would clip fast motion or erase slow motion.
    """
    bound = round(max(float(np.abs(flow).max()), 1.0), 3)
    levels = np.concatenate([flow[..., 0], flow[..., 1]]) * (FLOW_LEVELS / bound) + ZERO_FLOW_LEVEL
    return _jpeg(cv2.convertScaleAbs(levels), quality), bound


def decode_flow(jpeg: bytes | memoryview, bound: float) -> np.ndarray:
    """float32 `[2, H, W]`: x and y, in pixels."""
    levels = np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE), np.float32)
    return ((levels - ZERO_FLOW_LEVEL) * np.float32(bound / FLOW_LEVELS)).reshape(2, -1, levels.shape[1])


def _jpeg(image: np.ndarray, quality: int) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def pack(key: str, files: dict[str, bytes]) -> bytes:
    """Members named `<key>.<name>`, with no time or owner, so that the bytes repeat."""
    parts = []
    for name, content in files.items():
        member = tarfile.TarInfo(f"{key}.{name}")
        member.size = len(content)
        parts += [member.tobuf(tarfile.USTAR_FORMAT), content, bytes(-len(content) % BLOCK_BYTES)]
    return b"".join(parts)


def clip_checksum(members: bytes) -> str:
    return hashlib.sha256(members).hexdigest()[:20]


def unpack(members: bytes) -> dict[str, memoryview]:
    """The files by name, without the key. `tarfile` would take longer over this than decoding the images does."""
    files = {}
    offset = 0
    while offset < len(members):
        name = members[offset : offset + 100].rstrip(b"\0").decode().partition(".")[2]
        size = int(members[offset + 124 : offset + 135], 8)
        offset += BLOCK_BYTES
        files[name] = memoryview(members)[offset : offset + size]
        offset += size + -size % BLOCK_BYTES
    return files


class Clip:
    """One sample. Images are decoded only when they are asked for."""

    def __init__(self, members: bytes) -> None:
        self._files = unpack(members)
        self.frame_count = sum(name.startswith("frame_") for name in self._files)
        self.flow_count = sum(name.startswith("flow_") for name in self._files)

    def frame(self, position: int) -> np.ndarray:
        """uint8 RGB `[H, W, 3]`."""
        return decode_frame(self._files[f"frame_{position:05d}.jpg"])

    def flow(self, position: int) -> np.ndarray:
        """float32 `[2, H, W]`: x and y in pixels per step."""
        return decode_flow(self._files[f"flow_{position:05d}.jpg"], self._flow_bounds[position])

    def with_members(self, members: bytes) -> "Clip":
        """A copy in which these files take the place of those with the same names."""
        return Clip(pack("clip", {name: bytes(content) for name, content in (self._files | unpack(members)).items()}))

    @cached_property
    def sampling(self) -> Sampling:
        return Sampling(**json.loads(bytes(self._files["frames.json"])))

    @cached_property
    def aspect(self) -> float:
        """Width over height."""
        height, width = jpeg_size(self._files["frame_00000.jpg"])
        return width / height

    @cached_property
    def _flow_bounds(self) -> list[float]:
        return list(json.loads(bytes(self._files["flow.json"]))["bounds"])
