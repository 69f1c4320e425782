"""Clips and shards made from arrays."""

import json

import cv2
import numpy as np

from ncd.video.clip import encode_flow, encode_frame, pack
from ncd.video.shards import ShardParams, write_shards

HEIGHT, WIDTH, FRAMES = 48, 64, 6
FLOW_PIXELS = (2.0, -1.0)
VIEWS = {f"{number:020x}": view for number, view in enumerate(["left", "Right cam", "left", "left", "Right cam"])}


def smooth_noise(seed, channels):
    """float32 `[HEIGHT, WIDTH, channels]`, about 0 to 1."""
    coarse = np.random.default_rng(seed).random((4, 5, channels), np.float32)
    return cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC).clip(0, 1)


def still_clip(key):
    """The members of its frames, which are all one image, and of its flow, which is `FLOW_PIXELS` everywhere."""
    frame = encode_frame((255 * smooth_noise(int(key, 16), 3)).astype(np.uint8), 90)
    field, bound = encode_flow(np.full((HEIGHT, WIDTH, 2), FLOW_PIXELS, np.float32), 90)
    fields = {f"flow_{order:05d}.jpg": field for order in range(FRAMES - 1)}
    sampling = {"numbers": [list(range(FRAMES))], "seconds": [list(range(FRAMES))], "step_seconds": 1}
    frames = {f"frame_{order:05d}.jpg": frame for order in range(FRAMES)}
    return (
        pack(key, {"frames.json": json.dumps(sampling).encode(), **frames}),
        pack(key, {"flow.json": json.dumps({"bounds": [bound] * len(fields)}).encode(), **fields}),
    )


def written_shards(root, views=VIEWS, max_megabytes=1):
    parts = [root / "frames", root / "flow"]
    for key in views:
        for part, members in zip(parts, still_clip(key), strict=True):
            part.mkdir(parents=True, exist_ok=True)
            (part / key).write_bytes(members)
    write_shards(views, parts, ShardParams(max_megabytes=max_megabytes), root / "shards")
    return root / "shards"
