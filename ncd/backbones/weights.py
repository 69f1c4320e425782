"""Where `model.weights` points: at a folder or file of the user's, or else at a name on the Hugging Face hub."""

import os
from pathlib import Path

from ncd.errors import NcdError
from ncd.pipeline.paths import user_path

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

MODEL_FILES = ["config.json", "model.safetensors"]


def local_weights(name: str | None) -> Path | None:
    return user_path(name) if name and user_path(name).exists() else None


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
