"""Predicting from Python: `Predictor.load(path).predict(video)`."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from tqdm import tqdm

from ncd.evaluation.results import MODEL_FILE
from ncd.flow import resolve_device
from ncd.pipeline import paths
from ncd.pipeline.parallel import map_batches, map_stream
from ncd.prediction.clips import ClipMaker
from ncd.prediction.options import Windowing
from ncd.prediction.saved_model import SavedModel
from ncd.prediction.segments import Reading, timeline_segments
from ncd.prediction.threads import threads_as_in_embed
from ncd.prediction.verdict import TimedVerdict, Verdict
from ncd.prediction.windows import Window, cut_windows
from ncd.runtime import device_name
from ncd.video.decode import CLIPS_PER_PROCESS
from ncd.video.process import Segment, VideoError
from ncd.video.timeline import duration_seconds, frame_times

PROJECT_MODEL = paths.OPEN_WORLD / MODEL_FILE
DEFAULT_WINDOWING = Windowing()


class Predictor:
    def __init__(self, model: SavedModel) -> None:
        self.classes = model.classes
        self._model = model
        self._clips = ClipMaker(model.decode, model.flow, resolve_device(device_name()))

    @classmethod
    def load(cls, path: str | Path = PROJECT_MODEL) -> "Predictor":
        """Raises `NcdError` for any file but a model of the `open_world` stage."""
        return cls(SavedModel(Path(path)))

    def predict(self, video: str | Path) -> Verdict:
        """Judge the whole video as one clip, as the pipeline does. Raises `VideoError` if it cannot be read."""
        (verdict,) = self.predict_many([video])
        if isinstance(verdict, VideoError):
            raise verdict
        return verdict

    def predict_many(self, videos: Sequence[str | Path], progress: str | None = None) -> list[Verdict | VideoError]:
        """`predict` on all cores, with the error in a bad video's place. `progress` titles a bar on stderr."""

        def judge(batch: Sequence[Path]) -> list[Verdict | VideoError]:
            return [
                clip if isinstance(clip, VideoError) else self._model.verdict(self._model.encode(clip))
                for clip in self._clips.from_videos(batch)
            ]

        with threads_as_in_embed():
            return list(map_batches(judge, [Path(video) for video in videos], CLIPS_PER_PROCESS, progress))

    def timeline(
        self, video: str | Path, windowing: Windowing = DEFAULT_WINDOWING, progress: str | None = None
    ) -> list[TimedVerdict]:
        """Segments that cover a recording of any length. Raises `VideoError` if it cannot be read."""
        (times,) = frame_times([Segment(Path(video))])
        if isinstance(times, VideoError):
            raise times

        def read(window: Window) -> Reading:
            vector = self._model.encode(self._clips.from_frames(window.frames, windowing.trim_bars))
            return Reading(window.place, vector, self._model.probabilities(vector))

        with (
            threads_as_in_embed(),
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
