"""WebDataset tars, one series for each view, and random access to them through an index."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tarfile import BLOCKSIZE, USTAR_FORMAT

from pydantic import Field
from tqdm import tqdm

from ncd.core.files import read_document, write_document
from ncd.core.settings import Section
from ncd.errors import NcdError
from ncd.video.clip import Clip, clip_checksum, unpack


class ShardParams(Section):
    max_megabytes: float = Field(default=256, gt=0)


def write_shards(views: Mapping[str, str], parts: Sequence[Path], params: ShardParams, folder: Path) -> None:
    """Write the clips whose view is given by key, from the files `<part>/<key>`, and an index of offsets."""
    from webdataset import TarWriter  # it imports torch, which reading does not need

    samples: dict[str, dict[str, str | int]] = {}
    folder_names = _folder_names(sorted(set(views.values())))
    with tqdm(desc="shard", total=len(views), mininterval=0.5) as progress:
        for view, name in folder_names.items():
            (folder / name).mkdir(parents=True, exist_ok=True)
            # Keys are content hashes, so this order mixes the classes.
            keys = sorted(key for key in views if views[key] == view)
            for number, shard_keys in enumerate(_runs(keys, parts, params.max_megabytes * 1e6)):
                shard = f"{name}/{number:06d}.tar"
                with (
                    (folder / shard).open("wb") as file,
                    TarWriter(file, encoder=False, mtime=0, user="", group="", mode=0o644, format=USTAR_FORMAT) as tar,
                ):
                    for key in shard_keys:
                        members, offset = b"".join((part / key).read_bytes() for part in parts), tar.tarstream.offset
                        tar.write({"__key__": key, **unpack(members)})
                        size = tar.tarstream.offset - offset
                        samples[key] = {
                            "shard": shard,
                            "offset": offset,
                            "size": size,
                            "sha256": clip_checksum(members),
                        }
                        progress.update()
    write_document(folder / "index.json", views=folder_names, samples=dict(sorted(samples.items())))


def _folder_names(views: Sequence[str]) -> dict[str, str]:
    """Names safe in a path and in a WebDataset pattern, and distinct even where case is ignored."""
    return {
        view: view if re.fullmatch(r"[a-z0-9][a-z0-9-]{0,40}", view) else f"view_{number}"
        for number, view in enumerate(views)
    }


def _runs(keys: Sequence[str], parts: Sequence[Path], max_bytes: float) -> Iterator[list[str]]:
    run: list[str] = []
    total = 0
    for key in keys:
        size = sum((part / key).stat().st_size for part in parts)
        if run and total + size > max_bytes:
            yield run
            run, total = [], 0
        run.append(key)
        total += size
    yield run


class Shards:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._samples = read_document(folder / "index.json")["samples"]
        self.keys: list[str] = list(self._samples)
        # A tar cut between two samples would otherwise read as a sound, shorter one.
        ends = {entry["shard"]: entry["offset"] + entry["size"] for entry in self._samples.values()}
        for shard, end in ends.items():
            if (folder / shard).stat().st_size < end + 2 * BLOCKSIZE:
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
