"""Where `model.weights` points: at a folder or file of the user's, or else at a name on the Hugging Face hub."""

import os
from pathlib import Path

from ncd.core.hashes import content_hashes
from ncd.core.machine import project_folder
from ncd.errors import NcdError

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

MODEL_FILES = ["config.json", "model.safetensors"]
WEIGHT_SUFFIXES = {".json", ".safetensors", ".pth", ".pyth", ".pt"}


def local_weights(name: str | None) -> Path | None:
    path = (project_folder() / Path(name or "").expanduser()).resolve()
    return path if name and path.exists() else None


def pretrained_folder(name: str) -> Path:
    """A folder with the model's `MODEL_FILES`. The network is used only when they are not on disk yet."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if folder := local_weights(name):
        for file in MODEL_FILES:
            if not (folder / file).is_file():
                raise NcdError(f"model.weights: {folder} holds no {file}")
        return folder
    try:
        paths = [try_to_load_from_cache(name, file) for file in MODEL_FILES]
        if not all(isinstance(path, str) for path in paths):
            paths = [hf_hub_download(name, file) for file in MODEL_FILES]
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise NcdError(f"model.weights: {name} is no folder, and the hub did not give it: {cause}") from None
    return Path(str(paths[0])).parent


def weights_checksums(name: str | None, store: Path) -> dict[str, str]:
    """Content hashes by file name, so that replacing the weights makes their results stale. None for the hub's."""
    path = local_weights(name)
    if path is None:
        return {}
    if path.is_file():
        return content_hashes(path.parent, [path.name], store)
    files = sorted(file.name for file in path.iterdir() if file.suffix in WEIGHT_SUFFIXES)
    return dict(sorted(content_hashes(path, files, store).items()))
