"""From recordings to their steps, through the store. Nothing heavy is loaded while the store has them all."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import lru_cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
from tqdm import tqdm

from ncd.core.files import digest, write_atomically
from ncd.core.fingerprint import fingerprint
from ncd.core.hashes import Source, sources_of
from ncd.core.machine import store_folder, workers
from ncd.core.settings import validated
from ncd.core.store import Cache, Entries, record_use
from ncd.errors import InputError, NcdError, printable
from ncd.features.provenance import Provenance, Weights
from ncd.features.settings import StepParams
from ncd.features.steps.table import Steps
from ncd.features.weights import find_weights
from ncd.video.process import VideoError, video_error

if TYPE_CHECKING:
    from ncd.features.steps.appearance import ActorEncoder

Location = str | os.PathLike[str]

CODE = ["ncd.features.steps.extract"]


def embed_recordings(videos: Iterable[Location], *, store: Location | None = None, **settings: Any) -> list[Steps]:
    """The steps of each video, in order. Only what the store lacks is computed. A bad video raises `VideoError`.

    Args:
        store: The store's folder. By default `NCD_STORE`, or `.ncd/store` in the current folder.
        settings: Those of the section `steps`, as in `layers=12`.
    """
    if isinstance(videos, str | os.PathLike):
        raise InputError("`embed_recordings` takes a list of video files, such as [path] or folder.glob('*.mp4')")
    steps = StepStore(validated(StepParams, settings, "steps."), Path(store).expanduser() if store else store_folder())
    recordings = []
    for result in steps.read([Path(video).expanduser() for video in videos], show_progress=True):
        if isinstance(result, VideoError):
            raise result
        recordings.append(result)
    return recordings


class StepStore:
    def __init__(self, settings: StepParams, store: Path) -> None:
        self.settings, self._store, self.weights = settings, store, find_weights(settings.model)
        # Weights count by their content, whatever they are called and wherever they are kept.
        identity = [settings.model_dump(exclude={"weights"}), self.weights.checksum, _libraries()]
        self._cache = Cache(store, "steps", CODE, identity)
        self.provenance = self._provenance()

    def fill(
        self, sources: Mapping[str, Source], show_progress: bool, is_local: bool
    ) -> tuple[Entries, dict[str, NcdError]]:
        """The entries of the recordings that could be read, and the errors of the others, by content hash."""
        missing = sum(not (self._cache.folder / name).exists() for name in sources)
        limits: Any = nullcontext()
        if missing:
            from ncd.features.embed import one_thread_per_worker

            limits = one_thread_per_worker()
            _encoder(self.settings, self.weights)
        # Two at least, so that the last and longest recording is not left with one core.
        threads = min(max(workers() // max(missing, 1), 2), workers())
        compute = partial(_extract, settings=self.settings, weights=self.weights, threads=threads, shows=show_progress)
        with limits:
            failures = self._cache.fill(sources, compute, 1, sources, show_progress, is_local)
        return Entries(self._cache, {name: name for name in sources if name not in failures}), failures

    def read(self, videos: Sequence[Path], show_progress: bool) -> Iterator[Steps | VideoError]:
        """One at a time, since a day's steps take over a hundred megabytes."""
        sources = sources_of(videos, self._store)
        entries, failures = self.fill({source.content_hash: source for source in sources}, show_progress, is_local=True)
        for video, (*_, name) in zip(videos, sources, strict=True):
            if name in failures:
                yield video_error(failures[name], video)
            else:
                yield Steps.load(entries.path(name), self.settings, self.provenance)

    def _provenance(self) -> Provenance:
        note = self._cache.folder / f"provenance-{digest(self.weights.model_dump())}.json"
        record_use(self._cache.folder, [note.name])
        if not note.exists():
            from ncd.features.steps.probe import probe_streams

            probe = probe_streams(_encoder(self.settings, self.weights))
            made = Provenance(weights=self.weights, code=fingerprint(CODE), libraries=_libraries(), probe=probe)
            write_atomically(note, made.model_dump_json().encode())
        return Provenance.model_validate_json(note.read_bytes())


def _libraries() -> dict[str, str]:
    return {name: version(name).partition("+")[0] for name in ("numpy", "torch")} | {"opencv": cv2.__version__}


@lru_cache(maxsize=1)
def _encoder(settings: StepParams, weights: Weights) -> "ActorEncoder":
    from ncd.features.steps.appearance import load_encoder

    return load_encoder(settings.model_copy(update=weights.setting))


def _extract(
    sources: Sequence[Source], settings: StepParams, weights: Weights, threads: int, shows: bool
) -> list[bytes | NcdError]:
    from ncd.features.steps.extract import extract_video

    (source,) = sources
    title = printable(Path(source.path).name)
    with tqdm(desc=title, unit="s", leave=False, delay=2, mininterval=1, disable=None if shows else True) as bar:

        def progress(done: float, total: float) -> None:
            bar.total = round(total)
            bar.update(round(done) - bar.n)

        try:
            return [extract_video(source.root / source.path, _encoder(settings, weights), threads, progress).as_bytes()]
        except VideoError as error:
            return [error]
