"""From videos to features in one call, by the pipeline's own steps and through its store."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

from ncd.core.hashes import content_hashes
from ncd.core.machine import device_name, store_folder
from ncd.core.parallel import parallel_map
from ncd.core.settings import validated
from ncd.core.store import Entries
from ncd.datasets.clips import Listed
from ncd.datasets.holdout import tied_sets
from ncd.datasets.layouts import list_clips
from ncd.datasets.scan import scan
from ncd.datasets.settings import DataParams
from ncd.datasets.windows import Windowing
from ncd.errors import InputError
from ncd.features.blank import is_blank
from ncd.features.embed import embed_clips
from ncd.features.settings import Recipe
from ncd.features.table import Features
from ncd.flow.clip import flow_dataset
from ncd.video.clip import Clip, clip_checksum
from ncd.video.decode import decode_dataset, refuse_many_bad_clips
from ncd.video.media import Media
from ncd.video.process import VideoError

Location = str | os.PathLike[str]


def embed(
    videos: Location | Iterable[Location],
    recipe: Recipe | None = None,
    *,
    store: Location | None = None,
    **sections: Mapping[str, Any],
) -> Features:
    """The features of some videos. Only what the store lacks is computed.

    Args:
        videos: A dataset's folder, which is read as the pipeline reads it: with its labels, with long unlabelled
            recordings cut into windows, and with a few unreadable files named and left out. Or video files, which
            give one row each, in order; an unreadable one raises `VideoError`.
        recipe: The settings to start from, such as a model's `recipe_`.
        store: The store's folder. By default `NCD_STORE`, or `.ncd/store` in the current folder.
        sections: Changes to `decode`, `flow`, `model`, `embed` and `data`, as in `model={"backbone": "dinov2"}`.
    """
    folder = Path(store).expanduser() if store else store_folder()
    data = validated(DataParams, sections.pop("data", {}), "data.")
    recipe = (recipe or Recipe()).changed(sections).changed({"model": {"frozen": True}})
    if isinstance(videos, str | os.PathLike):
        if Path(videos).expanduser().is_dir():
            return _embed_folder(Path(videos).expanduser(), recipe, data, folder)
        videos = [videos]
    return _embed_files([str(Path(video).expanduser()) for video in videos], recipe, folder)


def _embed_folder(root: Path, recipe: Recipe, data: DataParams, store: Path) -> Features:
    windowing = Windowing(data.max_unlabelled_seconds, data.window_seconds, store)
    media, annotations = scan(root, list_clips(root), store, windowing)
    features, failures = _embed_media(root, media, recipe, store, may_skip=True)
    by_key = {clip.key: clip for clip in media}
    clips = {
        clip.key: Listed(
            str(root / clip.path),
            clip.label,
            # Clips that share footage are one group, as they are to the pipeline's methods.
            min((group for member in tied for group in member.groups), default=tied[0].path),
            clip.view,
            min(clip.performances, default=""),
            tuple(clip.subsets),
            by_key[clip.key].start_seconds,
            by_key[clip.key].end_seconds,
        )
        for tied in tied_sets(annotations)
        for clip in tied
        if clip.key not in failures and not clip.disputed
    }
    keys = sorted(clips, key=lambda key: (clips[key].path, clips[key].start_seconds or 0))
    return _in_order(features, keys, [clips[key] for key in keys])


def _embed_files(paths: list[str], recipe: Recipe, store: Path) -> Features:
    if not paths:
        raise InputError("there are no videos to embed")
    keys = content_hashes(Path(), paths, store)
    media = {key: Media(key, path, None, None, "") for path, key in keys.items()}
    features, _ = _embed_media(Path(), list(media.values()), recipe, store, may_skip=False)
    return _in_order(features, [keys[path] for path in paths], [Listed(path) for path in paths])


def _embed_media(
    root: Path, media: list[Media], recipe: Recipe, store: Path, may_skip: bool
) -> tuple[Features, list[str]]:
    frames, samplings, failures = decode_dataset(root, media, recipe.decode, store)
    if may_skip:
        refuse_many_bad_clips(media, failures, recipe.decode)
    elif bad := next((clip for clip in media if clip.key in failures), None):
        raise VideoError(f"{bad.path}: {failures[bad.key]}")
    flow, _ = flow_dataset(root, media, samplings, recipe.flow, device_name(), store)
    clips = _StoredClips(list(samplings), [frames, flow])
    are_blank = parallel_map(lambda key: is_blank(Clip(clips.members(key))), clips.keys)
    blank = list(compress(clips.keys, are_blank))
    return replace(embed_clips(clips, recipe, store)[0], blank=blank), list(failures)


def _in_order(features: Features, keys: list[str], clips: list[Listed]) -> Features:
    rows = {key: row for row, key in enumerate(features.keys)}
    return replace(features[[rows[key] for key in keys]], clips=clips)


@dataclass(frozen=True)
class _StoredClips:
    """What shards of these clips would hold, read straight from the store."""

    keys: list[str]
    parts: list[Entries]

    def checksum(self, key: str) -> str:
        return clip_checksum(self.members(key))

    def members(self, key: str) -> bytes:
        return b"".join(part.path(key).read_bytes() for part in self.parts)
