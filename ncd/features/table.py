"""The cached features of a dataset."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from ncd.features.streams import Stream
from ncd.pipeline.arrays import read_arrays, write_arrays


@dataclass(frozen=True)
class FeatureTable:
    """Empty when the backbone is trained end to end."""

    keys: list[str]
    streams: list[Stream]
    values: np.ndarray  # float16 [clips, variants, sum of the streams' widths]
    backend: dict[str, str]  # the device type and the precision, which change the last digits

    def save(self, path: Path) -> None:
        streams = [asdict(stream) for stream in self.streams]
        write_arrays(path, {"values": self.values}, keys=self.keys, streams=streams, backend=self.backend)

    @classmethod
    def load(cls, path: Path) -> "FeatureTable":
        arrays, header = read_arrays(path)
        streams = [Stream(**stream) for stream in header["streams"]]
        return cls(header["keys"], streams, arrays["values"], header["backend"])
