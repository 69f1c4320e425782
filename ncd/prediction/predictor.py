"""Predicting from Python: `Predictor.load(path).predict(video)`."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from ncd.core.machine import device_name
from ncd.core.parallel import map_batches, map_stream, raise_if_cancelled
from ncd.errors import NcdError, printable
from ncd.features.embed import one_thread_per_worker
from ncd.flow import resolve_device
from ncd.methods.open_world.model import OpenWorld
from ncd.prediction.clips import ClipMaker
from ncd.prediction.options import Windowing
from ncd.prediction.segments import Reading, TimedVerdict, Verdict, timeline_segments
from ncd.prediction.video_model import VideoModel
from ncd.prediction.windows import Window, cut_windows
from ncd.video.clip import Clip
from ncd.video.decode import CLIPS_PER_PROCESS
from ncd.video.media import Span, damage_text, spans_text
from ncd.video.process import VideoError
from ncd.video.recording import Recording

logger = logging.getLogger(__name__)

DEFAULT_WINDOWING = Windowing()


class Predictor:
    """Runs an open-world model on videos, by the same steps from pixels to features as it was trained with."""

    def __init__(self, model: OpenWorld) -> None:
        self._model = VideoModel(model)
        self.classes = self._model.classes
        recipe = self._model.recipe
        self._clips = ClipMaker(recipe.decode, recipe.flow, resolve_device(device_name()))

    @classmethod
    def load(cls, path: str | Path) -> "Predictor":
        """Raises `NcdError` for any file but a model of the `open_world` stage or of `ncd.OpenWorld`."""
        model = OpenWorld.load(path)
        try:
            return cls(model)
        except NcdError as error:
            raise NcdError(f"{path}: {error}") from None

    def predict(self, video: str | Path) -> Verdict:
        """Judge the whole video as one clip, as the pipeline does. Raises `VideoError` if it cannot be read."""
        (verdict,) = self.predict_many([video])
        if isinstance(verdict, VideoError):
            raise verdict
        return verdict

    def predict_many(self, videos: Sequence[str | Path], progress: str | None = None) -> list[Verdict | VideoError]:
        """`predict` on all cores, with the error in a bad video's place. `progress` titles a bar on stderr."""
        return [each if isinstance(each, VideoError) else each[0] for each in self.judge_clips(videos, progress)]

    def judge_clips(
        self, videos: Sequence[str | Path], progress: str | None = None
    ) -> list[tuple[Verdict, list[Span]] | VideoError]:
        """`predict_many`, with the holes of each video: the spans that the verdict says nothing about."""

        def judge(video: Path, clip: Clip | VideoError) -> tuple[Verdict, list[Span]] | VideoError:
            raise_if_cancelled()
            if isinstance(clip, VideoError):
                return clip.naming(video)
            _warn(video, damage_text(clip.sampling.holes, clip.sampling.is_cut))
            return self._model.verdict(self._model.encode(clip)), clip.sampling.holes

        def judge_batch(batch: Sequence[Path]) -> list[tuple[Verdict, list[Span]] | VideoError]:
            return list(map(judge, batch, self._clips.from_videos(batch)))

        with one_thread_per_worker():
            return list(map_batches(judge_batch, [Path(video) for video in videos], CLIPS_PER_PROCESS, progress))

    def timeline(
        self, video: str | Path, windowing: Windowing = DEFAULT_WINDOWING, progress: str | None = None
    ) -> list[TimedVerdict]:
        """Segments that cover a recording of any length, apart from its pauses and holes, which are logged.

        Raises `VideoError` if it cannot be read.
        """
        try:
            recording = Recording(Path(video))
            segments = self._segments(recording, windowing, progress)
        except VideoError as error:
            raise error.naming(video) from None
        timing = recording.timing
        _warn(video, damage_text(timing.holes, timing.is_cut))
        if timing.pauses:
            _warn(video, f"it has no frames {spans_text(timing.pauses)}, so there is no label there")
        return [replace(segments[0], start_seconds=timing.start_seconds), *segments[1:]]

    def _segments(self, recording: Recording, windowing: Windowing, progress: str | None) -> list[TimedVerdict]:
        def read(window: Window) -> Reading:
            vector = self._model.encode(self._clips.from_frames(window.frames, windowing.trim_bars))
            return Reading(window.place, vector, self._model.outputs(vector)["probabilities"])

        with (
            one_thread_per_worker(),
            closing(self._clips.stream(recording)) as frames,
            closing(map_stream(read, cut_windows(frames, windowing))) as readings,
            tqdm(desc=progress, total=round(recording.timing.end_seconds), unit="s", disable=not progress) as bar,
        ):
            segments = list(timeline_segments(_counted(readings, bar), self._model.verdict))
        if not segments:
            raise VideoError("none of its frames can be decoded")
        return segments


def _warn(video: str | Path, text: str) -> None:
    if text:
        logger.warning("%s: %s", printable(video), text)


def _counted(readings: Iterator[Reading], bar: tqdm) -> Iterator[Reading]:
    for reading in readings:
        bar.update(round(reading.place.end_seconds) - bar.n)
        yield reading
