"""Predicting from Python: `Predictor.load(path).predict(video)`."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from tqdm import tqdm

from ncd.core.machine import device_name
from ncd.core.parallel import map_batches, map_stream
from ncd.errors import NcdError
from ncd.features.embed import one_thread_per_worker
from ncd.flow import resolve_device
from ncd.methods.open_world.model import OpenWorld
from ncd.prediction.clips import ClipMaker
from ncd.prediction.options import Windowing
from ncd.prediction.segments import Reading, TimedVerdict, Verdict, timeline_segments
from ncd.prediction.video_model import VideoModel
from ncd.prediction.windows import Window, cut_windows
from ncd.video.decode import CLIPS_PER_PROCESS
from ncd.video.process import Segment, VideoError
from ncd.video.timeline import duration_seconds, frame_times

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
            raise VideoError(f"{video}: {verdict}")
        return verdict

    def predict_many(self, videos: Sequence[str | Path], progress: str | None = None) -> list[Verdict | VideoError]:
        """`predict` on all cores, with the error in a bad video's place. `progress` titles a bar on stderr."""

        def judge(batch: Sequence[Path]) -> list[Verdict | VideoError]:
            return [
                clip if isinstance(clip, VideoError) else self._model.verdict(self._model.encode(clip))
                for clip in self._clips.from_videos(batch)
            ]

        with one_thread_per_worker():
            return list(map_batches(judge, [Path(video) for video in videos], CLIPS_PER_PROCESS, progress))

    def timeline(
        self, video: str | Path, windowing: Windowing = DEFAULT_WINDOWING, progress: str | None = None
    ) -> list[TimedVerdict]:
        """Segments that cover a recording of any length. Raises `VideoError` if it cannot be read."""
        try:
            return self._timeline(video, windowing, progress)
        except VideoError as error:
            raise VideoError(f"{video}: {error}") from None

    def _timeline(self, video: str | Path, windowing: Windowing, progress: str | None) -> list[TimedVerdict]:
        (times,) = frame_times([Segment(Path(video))])
        if isinstance(times, VideoError):
            raise times

        def read(window: Window) -> Reading:
            vector = self._model.encode(self._clips.from_frames(window.frames, windowing.trim_bars))
            return Reading(window.place, vector, self._model.outputs(vector)["probabilities"])

        with (
            one_thread_per_worker(),
            closing(self._clips.stream(Path(video), times)) as frames,
            tqdm(desc=progress, total=round(duration_seconds(times)), unit="s", disable=not progress) as bar,
        ):
            readings = _counted(map_stream(read, cut_windows(frames, windowing)), bar)
            segments = list(timeline_segments(readings, self._model.verdict))
        if not segments:
            raise VideoError("none of its frames can be decoded")
        return segments


def _counted(readings: Iterator[Reading], bar: tqdm) -> Iterator[Reading]:
    for reading in readings:
        bar.update(round(reading.place.end_seconds) - bar.n)
        yield reading
