"""Joining each clip's frames and flow into WebDataset tars, one series per view."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from tqdm import tqdm

from ncd.pipeline.documents import write_document
from ncd.shards.members import END_OF_TAR
from ncd.shards.params import ShardParams


def write_shards(views: Mapping[str, str], parts: Sequence[Path], params: ShardParams, folder: Path) -> None:
    """Write the clips whose view is given by key, from the files `<part>/<key>`, and an index of offsets."""
    samples: dict[str, dict[str, str | int]] = {}
    folder_names = _folder_names(sorted(set(views.values())))
    with tqdm(desc="shard", total=len(views), mininterval=0.5) as progress:
        for view, name in folder_names.items():
            (folder / name).mkdir(parents=True, exist_ok=True)
            # Keys are content hashes, so this order mixes the classes.
            keys = sorted(key for key in views if views[key] == view)
            for number, shard_keys in enumerate(_runs(keys, parts, params.max_megabytes * 1e6)):
                shard = f"{name}/{number:06d}.tar"
                with (folder / shard).open("wb") as tar:
                    for key in shard_keys:
                        members = b"".join((part / key).read_bytes() for part in parts)
                        checksum = hashlib.sha256(members).hexdigest()[:20]
                        samples[key] = {
                            "shard": shard,
                            "offset": tar.tell(),
                            "size": len(members),
                            "sha256": checksum,
                        }
                        tar.write(members)
                        progress.update()
                    tar.write(END_OF_TAR)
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
