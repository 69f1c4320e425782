"""Frames and flow fields as JPEG images."""

import io

import cv2
import numpy as np
from PIL import Image

ZERO_FLOW_LEVEL = 128
FLOW_LEVELS = 127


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
