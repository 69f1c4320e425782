"""Predicting from Python: `Predictor.load(path).predict(video)`."""

import logging
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ncd.errors import NcdError
from ncd.methods.model_parts import CLIPS, TIMELINE, read_parts
from ncd.methods.timeline.model import TimelineModel
from ncd.prediction.options import Windowing
from ncd.prediction.recordings import RecordingPredictor
from ncd.prediction.segments import TimedVerdict, Timeline, Verdict
from ncd.video.process import VideoError

if TYPE_CHECKING:
    from ncd.methods.open_world.model import OpenWorld
    from ncd.prediction.trimmed import ClipPredictor

logger = logging.getLogger(__name__)


class Predictor:
    """Runs a model on videos, by the same steps from pixels to features as it was trained with.

    The features are kept in the store, so a video is decoded once however often the model is trained again.

    Attributes:
        judges_clips: Whether it has a model of trimmed clips. Without one, a whole video gets its commonest label.
    """

    def __init__(self, model: "OpenWorld | TimelineModel") -> None:
        self._path: Path | None = None
        self.judges_clips = not isinstance(model, TimelineModel)
        self._recordings = RecordingPredictor(model) if isinstance(model, TimelineModel) else None
        if not isinstance(model, TimelineModel):
            from ncd.prediction.trimmed import ClipPredictor

            self._clips = ClipPredictor(model)

    @classmethod
    def load(cls, path: str | Path) -> "Predictor":
        """Raises `NcdError` for any file but a model of the pipeline, of `ncd.OpenWorld` or of `ncd.TimelineModel`."""
        parts = read_parts(path := Path(path).expanduser())
        model = TimelineModel.from_part(parts[TIMELINE], path) if TIMELINE in parts else _load_open_world(path)
        try:
            predictor = cls(model)
        except NcdError as error:
            raise NcdError(f"{path}: {error}") from None
        predictor._path, predictor.judges_clips = path.absolute(), CLIPS in parts
        return predictor

    @cached_property
    def _clips(self) -> "ClipPredictor":
        """Beside a model of recordings it is loaded on first use, since that takes longer than a timeline."""
        assert self._path
        return Predictor(_load_open_world(self._path))._clips

    @property
    def classes(self) -> list[str]:
        """Those of `predict`."""
        return self._recordings.classes if self._recordings and not self.judges_clips else self._clips.classes

    def predict(self, video: str | Path) -> Verdict:
        """Judge the whole video as one clip, as the pipeline does. Raises `VideoError` if it cannot be read."""
        (verdict,) = self.predict_many([video])
        if isinstance(verdict, VideoError):
            raise verdict
        return verdict

    def predict_many(self, videos: Sequence[str | Path], progress: str | None = None) -> list[Verdict | VideoError]:
        """`predict` on all cores, with the error in a bad video's place. With `progress`, stderr gets a bar."""
        firsts = (
            each if isinstance(each, VideoError) else each.segments[0] for each in self.judge_whole(videos, progress)
        )
        return [v if isinstance(v, VideoError) else Verdict(v.label, v.confidence, v.best_class) for v in firsts]

    def judge_whole(self, videos: Sequence[str | Path], progress: str | None = None) -> list[Timeline | VideoError]:
        """`predict_many`, with the probabilities, and a segment for each span that the verdict covers."""
        files = [Path(video) for video in videos]
        if self._recordings and not self.judges_clips:
            return self._recordings.judge_whole(files, bool(progress))
        return self._clips.judge_whole(files, bool(progress)) if files else []

    def timeline(
        self, video: str | Path, windowing: Windowing | None = None, progress: str | None = None
    ) -> list[TimedVerdict]:
        """Segments that cover a recording of any length, apart from its pauses and holes, which are logged.

        They come from the model of recordings if there is one, unless a `windowing` asks for the model of clips.
        Raises `VideoError` if the video cannot be read.
        """
        (timeline,) = self.timelines([video], windowing, progress)
        if isinstance(timeline, VideoError):
            raise timeline
        return timeline.segments

    def timelines(
        self, videos: Sequence[str | Path], windowing: Windowing | None = None, progress: str | None = None
    ) -> list[Timeline | VideoError]:
        """`timeline` for many, with each step's probabilities, and with the error in a bad video's place."""
        if not (files := [Path(video) for video in videos]):
            return []
        if not self._recordings or (windowing and self.judges_clips):
            return [self._clips.timeline(file, windowing or Windowing(), bool(progress)) for file in files]
        if windowing:
            logger.warning("this model judges steps of half a second, so the settings of windows have no effect")
        return self._recordings.timelines(files, bool(progress))


def _load_open_world(path: Path) -> "OpenWorld":
    from ncd.methods.open_world.model import OpenWorld

    return OpenWorld.load(path)
