"""How long recordings are, remembered in the store by content hash."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ncd.pipeline.store import Shelf

_FILES_PER_PROCESS = 16
_MIN_PAUSE_SECONDS = 0.5


@dataclass(frozen=True)
class Duration:
    seconds: float  # 0 if the file cannot be read
    pauses: list[list[float]]  # from and until when there is no frame, as when motion triggers a camera


def durations(files: Mapping[str, Path], store: Path) -> dict[str, Duration]:
    """Of the files given by content hash. Only those never seen before are opened."""
    if not files:
        return {}
    shelf = Shelf(store, "durations", [__name__], None)
    # Filling starts the parallel map, which is slow to import.
    if files.keys() <= {entry.name for entry in shelf.folder.iterdir()}:
        shelf.claim(files)
    else:
        shelf.fill(files, _measure, _FILES_PER_PROCESS)
    return {name: Duration(*json.loads((shelf.folder / name).read_bytes())) for name in files}


def _measure(files: Sequence[Path]) -> list[bytes]:
    # Imported here, so that a scan with nothing to measure is spared numpy.
    from ncd.video.process import Segment, VideoError
    from ncd.video.timeline import duration_seconds, frame_times

    entries: list[tuple[float, list[list[float]]]] = []
    for times in frame_times([Segment(file) for file in files]):
        if isinstance(times, VideoError):
            entries.append((0, []))
        else:
            (pauses,) = (times[1:] - times[:-1] > _MIN_PAUSE_SECONDS).nonzero()
            entries.append((round(duration_seconds(times), 3), [times[at : at + 2].tolist() for at in pauses]))
    return [json.dumps(entry).encode() for entry in entries]
