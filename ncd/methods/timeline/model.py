"""The model of uncut recordings, as users meet it."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from ncd.core.settings import Keywords, setting, validated
from ncd.datasets.labelled_time import LabelledSpan
from ncd.datasets.names import UNKNOWN, folded, means_no_class, usual_spellings
from ncd.errors import InputError, NcdError
from ncd.features.provenance import Provenance
from ncd.features.settings import StepParams
from ncd.features.steps.table import Steps
from ncd.methods.model_parts import TIMELINE, Part, read_parts, unreadable, write_parts
from ncd.methods.timeline.classifier import StepClassifier
from ncd.methods.timeline.confidence import Calibration
from ncd.methods.timeline.labels import NONE, StepLabels, runs
from ncd.methods.timeline.questions import CLUSTERS, choose_steps, cluster_steps
from ncd.methods.timeline.segmenter import Reading, Segmenter
from ncd.methods.timeline.space import StepSpace
from ncd.methods.timeline.validation import choose_space, draw_folds, leave_out


@dataclass(frozen=True)
class Question:
    """A moment that is worth labelling."""

    recording: int  # its place among those that `fit` was given
    start_seconds: float
    end_seconds: float
    guess: str | None
    reason: str  # "recurring", "novel", "rare" or "doubtful"


@dataclass(frozen=True, eq=False)
class Judgement:
    """What a model says of each step of one recording."""

    steps: Steps
    labels: list[str]  # the classes, and `unknown` last
    path: np.ndarray  # a place in `labels`, or -1 where it says nothing
    probabilities: np.ndarray  # `[steps, labels]`

    def runs(self) -> list[slice]:
        """The steps of each segment."""
        return _runs(self.steps, self.path)

    def spans(self) -> list[LabelledSpan]:
        return _spans(self.steps, self.path, self.labels)


class _Trained(NamedTuple):
    segmenter: Segmenter
    calibration: Calibration
    beats_baseline: bool | None
    left_out: Reading | None = None  # a model file has none


class TimelineModel(Keywords):
    """Learns from whatever spans of some recordings are labelled, and gives other recordings a timeline.

    Args:
        unknown_share: The share of left-out labelled time that is novel enough to be called `unknown`.
        folds: How many times recordings are left out, to calibrate the model and to tell how good it is.

    Attributes:
        classes_: With `idle`, or the user's own name for the empty scene. Empty if no time is labelled.
        left_out_: For each recording, its `Judgement` by a model that was trained without it.
        beats_baseline_: Whether those are right more often than always answering the commonest class. None if
            the labels are too few to tell.
        leaves_out_groups_: False if one group has all the labels, so that parts of its time were left out.
    """

    unknown_share: float = setting(0.06, "timeline", ge=0, le=0.5)
    folds: int = setting(4, "timeline", ge=2, le=20)
    n_questions: int = setting(16, "timeline.questions", ge=0, le=200)
    random_state: int = setting(0, "timeline.seed", ge=0)

    def fit(
        self,
        recordings: Sequence[Steps],
        spans: Sequence[Iterable[tuple[float, float, str]]] | None = None,
        groups: Sequence[Hashable] | None = None,
    ) -> Self:
        """`spans` holds each recording's `(start, end, label)`, in seconds. The rest of its time is unlabelled.

        Recordings of one group, such as a subject or a day, are left out together.
        """
        self.checked_settings()
        spans = [[] for _ in recordings] if spans is None else spans
        groups = range(len(recordings)) if groups is None else groups
        if not recordings or not all(isinstance(steps, Steps) for steps in recordings):
            raise InputError("`fit` takes a list of one or more recordings, as `ncd.embed_recordings` gives it")
        if not len(recordings) == len(spans) == len(groups):
            raise InputError(f"there are {len(recordings)} recordings; give as many lists of spans, and as many groups")
        self.settings_, self.provenance_ = recordings[0].settings, recordings[0].provenance
        for steps in recordings:
            self._check_origin(steps)
        self._recordings = recordings = list(recordings)
        self._labels = labels = StepLabels.of(recordings, _checked(spans))
        self._folds = draw_folds(recordings, labels, groups, self.folds)
        self._space = choose_space(recordings, labels, self._folds)
        labelled = {group for group, own in zip(groups, self._split(labels.given), strict=True) if (own != NONE).any()}
        self.classes_, self.leaves_out_groups_ = labels.classes if labelled else [], len(labelled) > 1
        vars(self).pop("_trained", None)
        return self

    @cached_property
    def _trained(self) -> _Trained:
        """On first use, since a round of questions needs none of it."""
        self.check_classes()
        space, recordings, labels = self._space, self._recordings, self._labels
        calibration, reading = leave_out(space, recordings, labels, self._folds, self.unknown_share)
        truth = labels.given[is_scored := (labels.given != NONE) & (reading.path != NONE)]
        beats_baseline = None
        if len(set(truth)) > 1:
            beats_baseline = bool((reading.path[is_scored] == truth).sum() > np.bincount(truth).max())
        return _Trained(Segmenter.fit(space, recordings, labels), calibration, beats_baseline, reading)

    @property
    def beats_baseline_(self) -> bool | None:
        return self._trained.beats_baseline

    @property
    def left_out_(self) -> list[Judgement]:
        self._check_recordings()
        reading = self._trained.left_out
        assert reading
        return [
            self._judged(steps, Reading(*(column[own] for column in reading)))
            for steps, own in zip(self._recordings, self._labels.recordings, strict=True)
        ]

    def judge(self, steps: Steps) -> Judgement:
        self.check_classes()
        self._check_origin(steps)
        return self._judged(steps, self._trained.segmenter.read(steps))

    def predict(self, steps: Steps) -> list[LabelledSpan]:
        """The timeline of one recording: `(start_seconds, end_seconds, label)` for each segment."""
        return self.judge(steps).spans()

    def questions(self, count: int | None = None) -> list[Question]:
        """The moments most worth labelling next, best first. Add the answers to the spans, and `fit` again."""
        self._check_recordings()
        count = self.n_questions if count is None else count
        starts, questions = np.cumsum([0, *map(len, self._recordings)]), []
        for step, guess, reason in choose_steps(self._recordings, self._labels, self._space, count, self.random_state):
            number = int(np.searchsorted(starts, step, side="right")) - 1
            start, end = self._recordings[number].seconds[step - starts[number]].tolist()
            questions.append(Question(number, start, end, None if guess == NONE else self.classes_[guess], reason))
        return questions

    def discover(self, count: int = CLUSTERS) -> list[list[LabelledSpan]]:
        """For each recording, the spans of its unlabelled time: `idle`, or what recurs, commonest in `cluster 1`."""
        self._check_recordings()
        if count < 1:
            raise InputError(f"the number of clusters must be 1 or more, not {count}")
        labels = self._labels
        is_empty = np.concatenate([steps.is_empty for steps in self._recordings])
        is_unnamed = (labels.taught == NONE) & ~labels.is_ignored & ~is_empty
        clusters = cluster_steps(self._recordings, self._space, is_unnamed, count, self.random_state)
        clusters[is_empty & (labels.given == NONE) & ~labels.is_ignored] = count
        names = [*(f"cluster {number + 1}" for number in range(count)), labels.classes[labels.idle]]
        return [_spans(steps, own, names) for steps, own in zip(self._recordings, self._split(clusters), strict=True)]

    def save(self, path: str | Path) -> None:
        write_parts(Path(path).expanduser(), {TIMELINE: self.as_part()})

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """It can judge recordings. To ask questions it must be fitted again."""
        if not (part := read_parts(path := Path(path).expanduser()).get(TIMELINE)):
            raise NcdError(f"{path} holds no model of recordings")
        return cls.from_part(part, path)

    def as_part(self) -> Part:
        self.check_classes()
        classifier = self._trained.segmenter.classifier
        arrays = {name: getattr(classifier, name) for name in ("examples", "classes", "weights")}
        header = {
            "settings": self.checked_settings(),
            "classes": self.classes_,
            "beats_baseline": self.beats_baseline_,
            "idle": self._trained.segmenter.idle,
            "calibration": asdict(self._trained.calibration),
            "steps": self.settings_.model_dump(),
            "provenance": self.provenance_ and self.provenance_.model_dump(),
        }
        return Part(arrays | vars(classifier.space) | {"transitions": self._trained.segmenter.transitions}, header)

    @classmethod
    def from_part(cls, part: Part, path: Path) -> Self:
        arrays, header = dict(part.arrays), part.header
        with unreadable(path):
            model = cls(**header["settings"])
            space, transitions = StepSpace(arrays.pop("mean"), arrays.pop("projection")), arrays.pop("transitions")
            segmenter = Segmenter(StepClassifier(space, **arrays), header["idle"], transitions)
            model._trained = _Trained(segmenter, Calibration(**header["calibration"]), header["beats_baseline"])
            model.classes_ = header["classes"]
            model.settings_ = validated(StepParams, header["steps"])
            model.provenance_ = header["provenance"] and validated(Provenance, header["provenance"])
        return model

    def _judged(self, steps: Steps, reading: Reading) -> Judgement:
        unknown, probabilities = len(self.classes_), self._trained.calibration.probabilities(reading)
        probabilities[steps.is_blank] = np.eye(unknown + 1)[unknown]
        is_unknown = steps.is_blank | self._trained.calibration.is_unknown(reading, steps.starts_shot)
        path = np.where(is_unknown & (reading.path != NONE), unknown, reading.path)
        return Judgement(steps, [*self.classes_, UNKNOWN], path, probabilities)

    def _split(self, values: np.ndarray) -> list[np.ndarray]:
        return [values[own] for own in self._labels.recordings]

    def check_classes(self) -> None:
        if not getattr(self, "classes_", None):
            raise InputError("this model has no classes yet; `fit` it to recordings with some labelled time")

    def _check_recordings(self) -> None:
        if not hasattr(self, "_recordings"):
            raise InputError("this model holds no recordings; `fit` it first")

    def _check_origin(self, steps: Steps) -> None:
        ours, theirs = self.provenance_, steps.provenance
        same_size = (steps.settings.layers, steps.settings.patches) == (self.settings_.layers, self.settings_.patches)
        if difference := (ours and theirs and ours.difference(theirs)) if same_size else "other settings":
            raise InputError(f"these steps were computed with {difference} than the model's; train it again")


def _runs(steps: Steps, path: np.ndarray) -> list[slice]:
    follows_gap = np.append(True, steps.seconds[1:, 0] > steps.seconds[:-1, 1])
    return [slice(start, stop) for start, stop in runs(path, follows_gap).tolist() if path[start] != NONE]


def _spans(steps: Steps, path: np.ndarray, names: Sequence[str]) -> list[LabelledSpan]:
    return [
        LabelledSpan(float(steps.seconds[run.start, 0]), float(steps.seconds[run.stop - 1, 1]), names[path[run.start]])
        for run in _runs(steps, path)
    ]


def _checked(spans: Sequence[Iterable[Any]]) -> list[list[LabelledSpan]]:
    """Labels that mean no class say nothing, and spellings of one name count as one."""
    checked: list[list[LabelledSpan]] = []
    for own in spans:
        checked.append([])
        for span in own:
            match span:
                case (Real() as start, Real() as end, str(label)) if -math.inf < float(start) < float(end):
                    if label.strip() and not means_no_class(label):
                        checked[-1].append(LabelledSpan(float(start), float(end), label.strip()))
                case _:
                    raise InputError(f"{span!r} is no span; write (start, end, label), in seconds and with start < end")
    usual = usual_spellings((span.label for own in checked for span in own), folded)
    return [[span._replace(label=usual[span.label]) for span in own] for own in checked]
