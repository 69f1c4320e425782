"""Random access to the clips in the shards, through their index."""

import json
from functools import cached_property
from pathlib import Path

import numpy as np

from ncd.errors import NcdError
from ncd.pipeline.documents import read_document
from ncd.shards.images import decode_flow, decode_frame, jpeg_size
from ncd.shards.members import END_OF_TAR, unpack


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

    @cached_property
    def aspect(self) -> float:
        """Width over height."""
        height, width = jpeg_size(self._files["frame_00000.jpg"])
        return width / height

    @cached_property
    def _flow_bounds(self) -> list[float]:
        return list(json.loads(bytes(self._files["flow.json"]))["bounds"])


class Shards:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._samples = read_document(folder / "index.json")["samples"]
        self.keys: list[str] = list(self._samples)
        # A tar cut between two samples would otherwise read as a sound, shorter one.
        ends = {entry["shard"]: entry["offset"] + entry["size"] for entry in self._samples.values()}
        for shard, end in ends.items():
            if (folder / shard).stat().st_size != end + len(END_OF_TAR):
                raise NcdError(f"{folder / shard} is truncated; rebuild it with `dvc repro --force shard`")

    def checksum(self, key: str) -> str:
        return str(self._samples[key]["sha256"])

    def members(self, key: str) -> bytes:
        entry = self._samples[key]
        with (self._folder / entry["shard"]).open("rb") as tar:
            tar.seek(entry["offset"])
            return tar.read(entry["size"])

    def __getitem__(self, key: str) -> Clip:
        return Clip(self.members(key))
