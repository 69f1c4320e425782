"""Where each clip's frames are. Nothing here says what a clip shows, so labels can change without decoding."""

from dataclasses import asdict, dataclass
from pathlib import Path

from ncd.core.files import read_document, write_document
from ncd.core.hashes import Source


@dataclass(frozen=True)
class Media:
    key: str  # the file's content hash, and the start and end if there are any; only [0-9a-f_-]
    path: str  # relative to the resolved `data.root`, with forward slashes
    start_seconds: float | None
    end_seconds: float | None
    view: str  # "" when the dataset names no views

    def source(self, root: Path) -> Source:
        return Source(root, self.path, self.key.partition("_")[0])


def write_media(path: Path, clips: list[Media]) -> None:
    write_document(path, clips=[asdict(clip) for clip in clips])


def read_media(path: Path) -> list[Media]:
    return [Media(**fields) for fields in read_document(path)["clips"]]
