"""Watching weights that the user keeps in a folder."""

from pathlib import Path

from ncd.backbones.weights import local_weights
from ncd.datasets.content_hashes import content_hashes

WEIGHT_SUFFIXES = {".json", ".safetensors", ".pth", ".pyth", ".pt"}


def weights_checksums(name: str | None, hash_cache: Path) -> dict[str, str]:
    """Content hashes by file name, so that replacing the weights makes their results stale. None for the hub's."""
    path = local_weights(name)
    if path is None:
        return {}
    if path.is_file():
        return content_hashes(path.parent, [path.name], hash_cache)
    files = sorted(file.name for file in path.iterdir() if file.suffix in WEIGHT_SUFFIXES)
    return dict(sorted(content_hashes(path, files, hash_cache).items()))
