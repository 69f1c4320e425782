"""Each clip as a few tiny grey frames, which re-encoding and resizing leave much the same."""

import json
from dataclasses import dataclass

import cv2
import numpy as np

from ncd.shards.images import jpeg_size
from ncd.shards.members import unpack

SIDE = 24
MAX_FRAMES = 48
# JPEG decodes several times faster at a fraction of its size.
REDUCTIONS = {4: cv2.IMREAD_REDUCED_GRAYSCALE_4, 2: cv2.IMREAD_REDUCED_GRAYSCALE_2}


@dataclass(frozen=True)
class Thumbnails:
    frames: np.ndarray  # uint8 [T, SIDE * SIDE]
    seconds: np.ndarray  # [T], rising

    @classmethod
    def of(cls, members: bytes) -> "Thumbnails":
        files = unpack(members)
        seconds, positions = np.unique(json.loads(bytes(files["frames.json"]))["seconds"], return_index=True)
        stride = -(-len(seconds) // MAX_FRAMES)
        short_side = min(jpeg_size(files["frame_00000.jpg"]))
        mode = next((mode for by, mode in REDUCTIONS.items() if short_side >= 2 * SIDE * by), cv2.IMREAD_GRAYSCALE)
        jpegs = (np.frombuffer(files[f"frame_{position:05d}.jpg"], np.uint8) for position in positions[::stride])
        images = (np.asarray(cv2.imdecode(jpeg, mode)) for jpeg in jpegs)
        frames = [cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_AREA).ravel() for image in images]
        return cls(np.stack(frames), seconds[::stride])

    def levelled(self) -> np.ndarray:
        """The frames less their own brightness, so that a flicker or a fade is no change."""
        return self.frames - self.frames.mean(axis=1, keepdims=True, dtype=np.float32)
