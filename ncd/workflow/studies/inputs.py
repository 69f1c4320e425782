"""Checking an experiment's params, and identifying the files outside git that they name."""

from dataclasses import asdict
from typing import Any

from ncd.core.files import digest
from ncd.core.hashes import content_hashes
from ncd.core.machine import store_folder
from ncd.datasets.clips import Listed
from ncd.errors import NcdError
from ncd.features.weights import weights_checksums
from ncd.workflow import paths
from ncd.workflow.check import check_dataset, check_settings
from ncd.workflow.params import ParamsFile


def checked_clips(params: dict[str, Any]) -> list[Listed]:
    file = ParamsFile(sections=params)
    try:
        check_settings(file)
        return check_dataset(file, before_demo=True)
    except NcdError as error:
        # The value may well come from the study or from -S.
        raise NcdError(str(error).removeprefix(f"{paths.PARAMS}: ")) from None


def inputs_digest(params: dict[str, Any]) -> str:
    """Changes with the params, the videos, their labels, local weights and the names given to groups."""
    clips = checked_clips(params)
    hash_cache = store_folder()
    root, names = (paths.user_path(params["data"][key]) for key in ("root", "labels"))
    # The demo follows from code and params, and need not have been rendered.
    is_demo = root == paths.DEMO.resolve()
    return digest(
        repr(params),
        [asdict(clip) for clip in clips],
        {} if is_demo else content_hashes(root, dict.fromkeys(clip.path for clip in clips), hash_cache),
        weights_checksums(params["model"]["weights"], hash_cache),
        names.read_bytes().hex() if names.is_file() else None,
    )
