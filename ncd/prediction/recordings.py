"""Timelines from a model of recordings."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ncd.core.store import writable_store
from ncd.errors import NcdError, printable
from ncd.features.steps.recordings import StepStore
from ncd.methods.timeline.model import Judgement, TimelineModel
from ncd.prediction.segments import TimedVerdict, Timeline
from ncd.video.media import Span, damage_text, spans_text
from ncd.video.process import VideoError

logger = logging.getLogger(__name__)


class RecordingPredictor:
    def __init__(self, model: TimelineModel) -> None:
        model.check_classes()
        self._model, self.classes, made = model, model.classes_, model.provenance_
        settings = model.settings_.model_copy(update=made.weights.setting if made else {})
        self._store = StepStore(settings, writable_store())
        if difference := made and made.difference(self._store.provenance):
            raise NcdError(
                f"this model was trained with {difference} than this installation has; "
                "train it again, or put back what it was trained with"
            )

    def timelines(self, videos: Sequence[Path], show_progress: bool) -> list[Timeline | VideoError]:
        return [
            each if isinstance(each, VideoError) else _timeline(video, each)
            for video, each in self._judged(videos, show_progress)
        ]

    def judge_whole(self, videos: Sequence[Path], show_progress: bool) -> list[Timeline | VideoError]:
        return [
            each if isinstance(each, VideoError) else self._whole(video, each)
            for video, each in self._judged(videos, show_progress)
        ]

    def _judged(self, videos: Sequence[Path], show_progress: bool) -> Iterator[tuple[Path, Judgement | VideoError]]:
        if videos and self._model.beats_baseline_ is None:
            logger.warning("this model had too few labels to tell how good it is; do not rely on it yet")
        elif videos and not self._model.beats_baseline_:
            logger.warning("on footage left out of training, this model did no better than its commonest class")
        for video, steps in zip(videos, self._store.read(videos, show_progress), strict=True):
            if isinstance(steps, VideoError):
                yield video, steps
            else:
                warn_of_gaps(video, steps.holes, steps.is_cut, steps.pauses)
                yield video, self._model.judge(steps)

    def _whole(self, video: Path, judged: Judgement) -> Timeline:
        """The label with the most time, in which the empty scene counts only if there is nothing else."""
        counted = judged.steps.is_empty <= judged.steps.is_empty.all()
        label = np.bincount(judged.path[counted]).argmax()
        verdict, probabilities = _segment(judged, counted & (judged.path == label)), judged.probabilities
        whole = Judgement(judged.steps, judged.labels, np.full_like(judged.path, label), probabilities)
        segments = [replace(verdict, start_seconds=start, end_seconds=end) for start, end, _ in whole.spans()]
        return Timeline(video, segments, judged.labels, judged.steps.seconds, probabilities)


def warn_of_gaps(video: Path, holes: Sequence[Span], is_cut: bool, pauses: Sequence[Span] = ()) -> None:
    if damage := damage_text(holes, is_cut):
        logger.warning("%s: %s", printable(video), damage)
    if pauses:
        logger.warning("%s: it has no frames %s, so there is no label there", printable(video), spans_text(pauses))


def _timeline(video: Path, judged: Judgement) -> Timeline:
    segments = [_segment(judged, run) for run in judged.runs()]
    return Timeline(video, segments, judged.labels, judged.steps.seconds, judged.probabilities)


def _segment(judged: Judgement, rows: slice | np.ndarray) -> TimedVerdict:
    """Of steps that share a label."""
    label, means, seconds = judged.path[rows][0], judged.probabilities[rows].mean(axis=0), judged.steps.seconds[rows]
    best = label if label < len(means) - 1 else means[:-1].argmax()
    best_class = judged.labels[best] if means[best] else None
    return TimedVerdict(
        judged.labels[label], float(means[label]), best_class, float(seconds[0, 0]), float(seconds[-1, 1])
    )
