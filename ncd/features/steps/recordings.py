"""From recordings to their steps, through the store. Nothing heavy is loaded while the store has them all."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import lru_cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from ncd.core.files import digest, write_atomically
from ncd.core.fingerprint import fingerprint
from ncd.core.hashes import Source, content_hashes
from ncd.core.machine import store_folder, workers
from ncd.core.settings import validated
from ncd.core.store import Cache, Entries
from ncd.errors import InputError, NcdError, printable
from ncd.features.provenance import Provenance, Weights
from ncd.features.settings import StepParams
from ncd.features.steps.table import Steps
from ncd.features.weights import find_weights
from ncd.video.process import VideoError

if TYPE_CHECKING:
    from ncd.features.steps.appearance import ActorEncoder

Location = str | os.PathLike[str]

CODE = ["ncd.features.steps.extract"]
LIBRARIES = ("numpy", "torch", "opencv-contrib-python-headless")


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
        self._cache = Cache(store, "steps", CODE, [settings.model_dump(exclude={"weights"}), self.weights.checksum])
        self.provenance = self._provenance()

    def fill(self, sources: Mapping[str, Source], show_progress: bool) -> tuple[Entries, dict[str, NcdError]]:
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
            failures = self._cache.fill(sources, compute, 1, sources, show_progress)
        return Entries(self._cache, {name: name for name in sources if name not in failures}), failures

    def read(self, videos: Sequence[Path], show_progress: bool) -> Iterable[Steps | VideoError]:
        """One at a time, since a day's steps take a hundred megabytes."""
        names = content_hashes(Path(), map(str, videos), self._store)
        entries, failures = self.fill({name: Source(Path(), path, name) for path, name in names.items()}, show_progress)
        for video in videos:
            if error := failures.get(name := names[str(video)]):
                yield (error if isinstance(error, VideoError) else VideoError(str(error))).naming(video)
            else:
                yield Steps.load(entries.path(name), self.settings, self.provenance)

    def _provenance(self) -> Provenance:
        libraries = {name: version(name).partition("+")[0] for name in LIBRARIES}
        note = self._cache.folder / f"provenance-{digest(libraries, self.weights.model_dump())}.json"
        if not note.exists():
            from ncd.features.steps.probe import probe_streams

            probe = probe_streams(_encoder(self.settings, self.weights))
            made = Provenance(weights=self.weights, code=fingerprint(CODE), libraries=libraries, probe=probe)
            write_atomically(note, made.model_dump_json().encode())
        return Provenance.model_validate_json(note.read_bytes())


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
