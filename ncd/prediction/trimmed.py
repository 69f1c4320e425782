"""Verdicts from a model of trimmed clips: on whole videos, and on the windows of a recording."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, astuple, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from ncd.core.arrays import arrays_as_bytes, read_arrays
from ncd.core.hashes import sources_of
from ncd.core.machine import device_name
from ncd.core.parallel import map_stream, raise_if_cancelled
from ncd.core.store import Cache, writable_store
from ncd.datasets.names import UNKNOWN
from ncd.errors import NcdError, printable
from ncd.features.embed import one_thread_per_worker
from ncd.flow import resolve_device
from ncd.methods.open_world.model import OpenWorld
from ncd.prediction.clips import ClipMaker
from ncd.prediction.options import Windowing
from ncd.prediction.recordings import warn_of_gaps
from ncd.prediction.segments import TimedVerdict, Timeline
from ncd.prediction.video_model import VideoModel
from ncd.prediction.windows import Place, Reading, Window, cut_windows, judge_windows, timeline_segments
from ncd.video.decode import CLIPS_PER_PROCESS
from ncd.video.media import outside
from ncd.video.process import Segment, VideoError, video_error
from ncd.video.recording import Recording
from ncd.video.timeline import frame_times

Entry = tuple[dict[str, np.ndarray], dict[str, Any]]
Compute = Callable[[Sequence[Path]], Sequence[bytes | NcdError]]


class ClipPredictor:
    def __init__(self, model: OpenWorld) -> None:
        self._model = VideoModel(model)
        self.classes, recipe, flow_device = self._model.classes, self._model.recipe, resolve_device(device_name())
        self._clips = ClipMaker(recipe.decode, recipe.flow, flow_device)
        self._identity, self._store = [*self._model.identity, flow_device], writable_store()

    def judge_whole(self, videos: Sequence[Path], show_progress: bool) -> list[Timeline | VideoError]:
        entries = self._stored(videos, "clips", None, self._embed_whole, show_progress)
        return [
            entry if isinstance(entry, VideoError) else self._whole(video, *entry)
            for video, entry in zip(videos, entries, strict=True)
        ]

    def timeline(self, video: Path, windowing: Windowing, show_progress: bool) -> Timeline | VideoError:
        compute = partial(self._embed_windows, windowing=windowing, show_progress=show_progress)
        (entry,) = self._stored([video], "windows", asdict(windowing), compute, False)
        if isinstance(entry, VideoError):
            return entry
        (arrays, header), model = entry, self._model
        warn_of_gaps(video, header["holes"], header["is_cut"], header["pauses"])
        readings = (
            Reading(Place(int(shot), start, end), vector, model.outputs(vector)["probabilities"])
            for (shot, start, end), vector in zip(
                arrays["places"].tolist(), map(model.encode, arrays["features"]), strict=True
            )
        )
        judged = [(piece, model.probabilities(vector)) for piece, vector in judge_windows(readings, model.verdict)]
        pieces = [replace(judged[0][0], start_seconds=header["start"]), *(piece for piece, _ in judged[1:])]
        seconds = np.array([[piece.start_seconds, piece.end_seconds] for piece in pieces])
        probabilities = np.stack([each for _, each in judged])
        return Timeline(video, list(timeline_segments(pieces)), [*self.classes, UNKNOWN], seconds, probabilities)

    def _whole(self, video: Path, arrays: dict[str, np.ndarray], header: dict[str, Any]) -> Timeline:
        warn_of_gaps(video, header["holes"], header["is_cut"])
        vector = self._model.encode(arrays["features"])
        verdict, (start, end) = self._model.verdict(vector), header["span"]
        spans = outside(start, end, header["holes"])
        segments = [TimedVerdict(**vars(verdict), start_seconds=first, end_seconds=last) for first, last in spans]
        probabilities = np.tile(self._model.probabilities(vector), (len(spans), 1))
        return Timeline(video, segments, [*self.classes, UNKNOWN], np.array(spans), probabilities)

    def _stored(
        self, videos: Sequence[Path], work: str, settings: object, compute: Compute, show_progress: bool
    ) -> Iterator[Entry | VideoError]:
        modules = [__name__, f"ncd.features.backbones.{self._model.recipe.model.backbone}"]
        cache, sources = Cache(self._store, work, modules, [self._identity, settings]), sources_of(videos, self._store)
        named = {source.content_hash: source for source in sources}
        files = {name: Path(source.path) for name, source in named.items()}
        with one_thread_per_worker():
            failures = cache.fill(files, compute, CLIPS_PER_PROCESS, named, show_progress, is_local=True)
        for video, (*_, name) in zip(videos, sources, strict=True):
            yield video_error(failures[name], video) if name in failures else read_arrays(cache.folder / name)

    def _embed_whole(self, videos: Sequence[Path]) -> list[bytes | NcdError]:
        entries: list[bytes | NcdError] = []
        timings = frame_times([Segment(video) for video in videos])
        for clip, timing in zip(self._clips.from_videos(videos), timings, strict=True):
            raise_if_cancelled()
            if isinstance(clip, VideoError) or isinstance(timing, VideoError):
                entries.append(next(each for each in (clip, timing) if isinstance(each, VideoError)))
                continue
            span, sampling = [timing.start_seconds, timing.end_seconds], clip.sampling
            features = {"features": self._model.features(clip)}
            entries.append(arrays_as_bytes(features, span=span, holes=sampling.holes, is_cut=sampling.is_cut))
        return entries

    def _embed_windows(
        self, videos: Sequence[Path], windowing: Windowing, show_progress: bool
    ) -> list[bytes | NcdError]:
        def embed(window: Window) -> tuple[Place, np.ndarray]:
            return window.place, self._model.features(self._clips.from_frames(window.frames, windowing.trim_bars))

        (video,), places, features = videos, [], []
        try:
            recording = Recording(video)
            total = round(recording.timing.end_seconds)
            with (
                closing(self._clips.stream(recording)) as frames,
                closing(map_stream(embed, cut_windows(frames, windowing))) as embedded,
                tqdm(desc=printable(video.name), total=total, unit="s", disable=not show_progress) as bar,
            ):
                for place, values in embedded:
                    raise_if_cancelled()
                    bar.update(round(place.end_seconds) - bar.n)
                    places.append(astuple(place))
                    features.append(values)
        except VideoError as error:
            return [error]
        if not places:
            return [VideoError("none of its frames can be decoded")]
        arrays, timing = {"places": np.array(places), "features": np.stack(features)}, recording.timing
        gaps = {"holes": timing.holes, "pauses": timing.pauses, "is_cut": timing.is_cut}
        return [arrays_as_bytes(arrays, start=timing.start_seconds, **gaps)]
