"""Moving results for each clip between the store and the stages' outs. `dvc push` carries only the outs."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ncd.core.files import atomic_path, read_document, write_atomically, write_document
from ncd.core.store import Entries, create_cache_folder, link_or_copy, record_use, store_lock, usage_record
from ncd.errors import NcdError
from ncd.workflow import paths

# Beside a stage's clips: the cache that they came from, and their names in it.
ORIGIN_FILE = "store.json"
PLAIN_NAME = re.compile(r"\w[\w-]*")


def export_clips(entries: Entries, folder: Path) -> None:
    """Put each entry at `folder/<key>`."""
    for key in entries.names:
        link_or_copy(entries.path(key), folder / key)
    if not entries.names:
        # DVC restores no empty folder, and the next stage depends on this one.
        write_atomically(folder / "none", b"")
    note_origin(entries, folder)


def note_origin(entries: Entries, out: Path) -> None:
    write_document(out.with_name(ORIGIN_FILE), cache=entries.folder.name, names=entries.names)


def refill_store(store: Path) -> None:
    """Put pulled outs back into the store before DVC wipes them, so that a new video costs only itself.

    A cache's name holds its code, settings and backend, so results of another kind are never taken for ours.
    """
    copiers = dict.fromkeys((paths.FRAMES, paths.FLOW, paths.STEPS), _clip_copier) | {paths.FEATURES: _row_copier}
    for out, copier in copiers.items():
        # Outs that are missing or damaged only cost the time to compute them again.
        with suppress(FileNotFoundError, KeyError, NcdError):
            origin = read_document(out.with_name(ORIGIN_FILE))
            cache, names = store / origin["cache"], origin["names"]
            is_plain = all(map(PLAIN_NAME.fullmatch, [origin["cache"], *names, *names.values()]))
            if is_plain and not usage_record(cache, names.values()).exists():
                copy = copier(out)
                with store_lock(store):
                    create_cache_folder(cache)
                    for key, name in names.items():
                        if not (cache / name).exists():
                            copy(key, cache / name)
                    record_use(cache, list(names.values()))


def _clip_copier(folder: Path) -> Callable[[str, Path], None]:
    def copy(key: str, entry: Path) -> None:
        with atomic_path(entry) as unfinished:
            link_or_copy(folder / key, unfinished)

    return copy


def _row_copier(path: Path) -> Callable[[str, Path], None]:
    from ncd.core.arrays import read_arrays  # NumPy, which a scan with nothing to copy is spared

    arrays, header = read_arrays(path)
    rows = dict(zip(header["keys"], arrays["values"], strict=True))
    return lambda key, entry: write_atomically(entry, rows[key].tobytes())
