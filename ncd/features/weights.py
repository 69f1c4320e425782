"""Where `model.weights` points: at a folder or file of the user's, or at a download from the hub or a publisher."""

import hashlib
import json
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from ncd.core.files import atomic_path, digest
from ncd.core.hashes import content_hashes
from ncd.core.machine import project_folder
from ncd.errors import NcdError, causes
from ncd.features.provenance import Weights
from ncd.features.settings import ModelParams

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

logger = logging.getLogger(__name__)

# Models of format 1 record no revision, and rest on these.
DEFAULT_WEIGHTS = {
    "xclip": "microsoft/xclip-base-patch32@a2e27a78a2b5d802e894b8a1ef14f3a8ce490963",
    "vjepa2": "facebook/vjepa2-vitl-fpc16-256-ssv2@4aa02df83918538fc21cfaf576382fa20e489a80",
    "dinov2": "facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "timm": "timm/resnet18.a1_in1k@491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "tsn": "timm/inception_resnet_v2.tf_in1k@836b07d7d599da247de92f148c7a07fda18afced",
}
PUBLISHED = "kinetics"
PUBLISHED_URLS = {
    "r2plus1d": "https://download.pytorch.org/models/r2plus1d_18-91a641e6.pth",
    "slowfast": "https://dl.fbaipublicfiles.com/pytorchvideo/model_zoo/kinetics/SLOWFAST_8x8_R50.pyth",
}
MODEL_FILES = ["config.json", "model.safetensors"]
WEIGHT_SUFFIXES = {".json", ".safetensors", ".pth", ".pyth", ".pt"}


def weights_name(model: ModelParams) -> str | None:
    """None for a backbone that starts from random weights."""
    return model.weights or DEFAULT_WEIGHTS.get(model.backbone)


def find_weights(model: ModelParams) -> Weights:
    """Download them if need be, and say which they are."""
    if not (name := weights_name(model)):
        return Weights()
    if model.backbone not in DEFAULT_WEIGHTS:
        return Weights(name=name, checksum=_sha256(checkpoint_file(model.backbone, name)))
    folder = pretrained_folder(name)
    checksum = digest([_sha256(folder / file) for file in MODEL_FILES])
    if local_weights(name):
        return Weights(name=name, checksum=checksum)
    # The hub's cache names each snapshot after its commit.
    return Weights(name=name.partition("@")[0], revision=folder.name, checksum=checksum)


def local_weights(name: str | None) -> Path | None:
    path = (project_folder() / Path(name or "").expanduser()).resolve()
    return path if name and path.exists() else None


def pretrained_folder(name: str) -> Path:
    """A folder with the `MODEL_FILES` of `name` or `name@revision`. The network is used only for what is missing."""
    if folder := local_weights(name):
        for file in MODEL_FILES:
            if not (folder / file).is_file():
                raise NcdError(f"model.weights: {folder} holds no {file}")
        return folder
    repository, _, revision = name.partition("@")
    config, tensors = MODEL_FILES
    # Both files must come from one commit, even if the branch moves meanwhile.
    commit = hub_file(repository, revision or "main", config).parent.name
    return hub_file(repository, commit, tensors).parent


def checkpoint_file(backbone: str, name: str) -> Path:
    """The user's file, or the published Kinetics weights in torch's cache."""
    url = PUBLISHED_URLS.get(backbone)
    if name != PUBLISHED:
        if (path := local_weights(name)) and path.is_file():
            return path
        choices = f"null, {PUBLISHED} or a file" if url else "null or a file"
        raise NcdError(f"model.weights: {name} is no file; {backbone} takes {choices}")
    if url is None:
        raise NcdError(f"model.weights: no library publishes Kinetics weights for {backbone}; give a file or null")
    return _published_file(url)


def weights_checksums(name: str | None, store: Path) -> dict[str, str]:
    """Content hashes by file name, so that replacing the weights makes their results stale. None for the hub's."""
    path = local_weights(name)
    if path is None:
        return {}
    if path.is_file():
        return content_hashes(path.parent, [path.name], store)
    files = sorted(file.name for file in path.iterdir() if file.suffix in WEIGHT_SUFFIXES)
    return dict(sorted(content_hashes(path, files, store).items()))


def hub_file(repository: str, revision: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with _downloading(f"{file} of {repository}"):
        cached = try_to_load_from_cache(repository, file, revision=revision)
    if isinstance(cached, str) and _is_whole(Path(cached)):
        return Path(cached)
    damage = f"{cached} is damaged, and " if isinstance(cached, str) else ""
    with _downloading(f"{file} of {repository}", damage):
        path = Path(hf_hub_download(repository, file, revision=revision, force_download=bool(damage)))
    if not _is_whole(path):
        raise NcdError(f"model.weights: {file} of {repository} arrived damaged; check the network, and run again")
    if damage:
        logger.warning("%swas downloaded again", damage)
    return path


def _is_whole(path: Path) -> bool:
    """The hub's cache links each large file to a blob that is named after its SHA-256, where links are allowed."""
    from safetensors import SafetensorError, safe_open

    try:
        json.loads(path.read_bytes()) if path.suffix == ".json" else safe_open(path, "numpy")
    except (SafetensorError, ValueError):
        return False
    blob = path.readlink().name if path.is_symlink() else ""
    return not re.fullmatch("[0-9a-f]{64}", blob) or blob == _sha256(path)


def _published_file(url: str) -> Path:
    import torch
    from torch import hub

    path = Path(hub.get_dir(), "checkpoints", url.rpartition("/")[2])
    if not path.exists():
        with atomic_path(path) as unfinished, _downloading(url):
            hub.download_url_to_file(url, str(unfinished))
            # torch takes a connection that breaks for the end of the file.
            try:
                torch.load(unfinished, "cpu", weights_only=True)
            except Exception:
                raise NcdError(f"model.weights: {url} arrived damaged; check the network, and run again") from None
    return path


@contextmanager
def _downloading(what: str, reason: str = "") -> Iterator[None]:
    from huggingface_hub import errors

    # It would report each of its retries.
    hub_log = logging.getLogger("huggingface_hub")
    level = hub_log.level
    hub_log.setLevel(logging.ERROR)
    try:
        yield
    except NcdError:
        raise
    except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
        if isinstance(error, errors.GatedRepoError):
            raise NcdError(f"model.weights: the hub gives {what} only after `hf auth login` and its terms") from None
        raise NcdError(f"model.weights: there is no folder, and no public model on the hub, for {what}") from None
    except errors.RevisionNotFoundError:
        raise NcdError(f"model.weights: the hub has no such revision for {what}") from None
    except errors.RemoteEntryNotFoundError:
        raise NcdError(f"model.weights: the hub has no {what}") from None
    # The libraries that carry the download change between versions of the hub's, and each has its own errors.
    except Exception as error:
        if isinstance(error, OSError) and error.errno and error.filename:
            raise
        *_, first = causes(error)
        cause = str(first).strip().partition("\n")[0] or type(first).__name__
        raise NcdError(
            f"model.weights: {reason}ncd cannot download {what} ({cause}); "
            "check the network and run again, or name a local copy"
        ) from None
    finally:
        hub_log.setLevel(level)


def _sha256(path: Path) -> str:
    status = path.stat()
    return _sha256_once(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@cache
def _sha256_once(path: Path, *stamp: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
