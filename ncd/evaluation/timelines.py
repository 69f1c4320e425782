"""Scoring timelines against annotations. Time that nobody annotated is left out."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from ncd.core.tables import aligned
from ncd.datasets.labelled_time import NO_LABEL, LabelledSpan, flattened, runs_by_label
from ncd.errors import printable

STEP_SECONDS = 0.5
MIN_OVERLAP = 0.25
EVENT_TOLERANCE_SECONDS = 1.0


class Recording(NamedTuple):
    """The spans of each list do not overlap, as after `flattened`."""

    annotated: Sequence[LabelledSpan]
    predicted: Sequence[LabelledSpan]


@dataclass(frozen=True)
class ClassScore:
    seconds: float  # annotated
    recall: float | None  # by time; None without annotated time
    precision: float | None  # by time; None if it is never predicted in annotated time
    events: int
    events_found: int
    predicted_events: int  # those in or near annotated time
    predicted_events_right: int


@dataclass(frozen=True)
class TimelineScore:
    accuracy: float
    mean_recall: float
    f1_at_25: float
    classes: dict[str, ClassScore]


@dataclass(frozen=True)
class Scores:
    recordings: int
    timeline: TimelineScore
    commonest_class: str
    baseline: TimelineScore  # of always answering that class

    @property
    def beats_baseline(self) -> bool:
        return self.timeline.accuracy > self.baseline.accuracy

    def as_json(self) -> dict[str, Any]:
        baseline = {name: value for name, value in vars(self.baseline).items() if name != "classes"}
        return {
            "recordings": self.recordings,
            **asdict(self.timeline),
            "baseline": {"always": self.commonest_class} | baseline,
        }

    def as_text(self) -> str:
        minutes = sum(score.seconds for score in self.timeline.classes.values()) / 60
        totals = [["", "accuracy", "mean recall", "F1@25"]]
        for name, score in (("timeline", self.timeline), (f"always {self.commonest_class!r}", self.baseline)):
            totals.append([name, *map(_percent, (score.accuracy, score.mean_recall, score.f1_at_25))])
        classes = [["class", "seconds", "recall", "precision", "events found", "predictions right"]]
        for name, each in self.timeline.classes.items():
            found, right = (
                f"{each.events_found} of {each.events}",
                f"{each.predicted_events_right} of {each.predicted_events}",
            )
            classes.append([name, f"{each.seconds:.1f}", _percent(each.recall), _percent(each.precision), found, right])
        parts = [
            f"Scored: {minutes:.1f} annotated minutes in {self.recordings} of the videos",
            *("\n".join(aligned(rows)) for rows in (totals, classes)),
        ]
        if not self.beats_baseline:
            parts.append(
                printable(f"By time, the timeline is no better than always answering {self.commonest_class!r}.")
            )
        return "\n\n".join(parts)


def score_beside_baseline(recordings: Sequence[Recording]) -> Scores | None:
    """None if no annotation lasts a step."""
    if (commonest := commonest_class(recordings)) is None:
        return None
    baseline = score_timelines(always_answering(commonest, recordings))
    return Scores(len(recordings), score_timelines(recordings), commonest, baseline)


def score_timelines(recordings: Sequence[Recording]) -> TimelineScore:
    """Figures pool the recordings, of which at least one has an annotation that lasts a step."""
    steps = [annotated_steps(recording) for recording in recordings]
    truth, predicted = (np.concatenate(side) for side in zip(*steps, strict=True))
    truth, predicted = truth[truth != NO_LABEL], predicted[truth != NO_LABEL]
    events = sum(map(_event_counts, recordings), Counter[tuple[str, str]]())
    classes = {}
    for label in sorted({label for label, _ in events}):
        is_true, is_predicted = truth == label, predicted == label
        classes[label] = ClassScore(
            STEP_SECONDS * int(is_true.sum()),
            float(is_predicted[is_true].mean()) if is_true.any() else None,
            float(is_true[is_predicted].mean()) if is_predicted.any() else None,
            *(events[label, count] for count in ("true", "found", "predicted", "right")),
        )
    hits, segments = np.sum([_segment_hits(*pair) for pair in steps], axis=0)
    recalls = [score.recall for score in classes.values() if score.recall is not None]
    return TimelineScore(
        float(np.mean(truth == predicted)), float(np.mean(recalls)), float(2 * hits / segments), classes
    )


def commonest_class(recordings: Sequence[Recording]) -> str | None:
    """By annotated time. None if no annotation lasts a step."""
    steps = Counter(label for recording in recordings for label in annotated_steps(recording)[0].tolist())
    del steps[NO_LABEL]
    return max(sorted(steps), key=steps.__getitem__, default=None)


def always_answering(label: str, recordings: Sequence[Recording]) -> list[Recording]:
    """The baseline that a model must beat to have learned anything."""
    return [Recording(recording.annotated, [LabelledSpan(0, math.inf, label)]) for recording in recordings]


def labels_at(times: np.ndarray, spans: Iterable[tuple[float, float, str, *tuple[Any, ...]]]) -> np.ndarray:
    """The `times` are in order."""
    labels = np.full(len(times), NO_LABEL, object)
    for start, end, label, *_ in spans:
        labels[slice(*np.searchsorted(times, [start, end]))] = label
    return labels


def annotated_steps(recording: Recording) -> tuple[np.ndarray, np.ndarray]:
    """The true and the predicted label in the middle of each step. Where there is no true one, there is neither."""
    times = np.arange(
        STEP_SECONDS / 2, max((span.end_seconds for span in recording.annotated), default=0), STEP_SECONDS
    )
    truth, predicted = (labels_at(times, spans) for spans in recording)
    return truth, np.where(truth == NO_LABEL, NO_LABEL, predicted)


def _segment_hits(truth: np.ndarray, predicted: np.ndarray) -> tuple[int, int]:
    """How many predicted segments overlap a true one that no earlier one has, and how many both sides hold."""
    true_runs, predicted_runs = runs_by_label(truth), runs_by_label(predicted)
    hits = 0
    for label, runs in predicted_runs.items():
        starts, ends = np.array(true_runs.get(label, []), int).reshape(-1, 2).T
        unmatched = np.ones(len(starts), bool)
        for start, end in runs if len(starts) else ():
            shared = np.minimum(ends, end) - np.maximum(starts, start)
            overlaps = unmatched * shared / (np.maximum(ends, end) - np.minimum(starts, start))
            if overlaps.max() >= MIN_OVERLAP:
                unmatched[overlaps.argmax()] = False
                hits += 1
    return hits, sum(len(runs) for side in (true_runs, predicted_runs) for runs in side.values())


def _event_counts(recording: Recording) -> Counter[tuple[str, str]]:
    truth, predicted = flattened(recording.annotated), flattened(recording.predicted)
    # An event in time that nobody annotated may be right or wrong.
    scored = [span for span, near in zip(predicted, _are_near(predicted, truth), strict=True) if near]
    counts: Counter[tuple[str, str]] = Counter()
    for label in {span.label for span in (*truth, *scored)}:
        true, guessed = ([span for span in side if span.label == label] for side in (truth, scored))
        counts[label, "true"], counts[label, "found"] = len(true), int(_are_near(true, guessed).sum())
        counts[label, "predicted"], counts[label, "right"] = len(guessed), int(_are_near(guessed, true).sum())
    return counts


def _are_near(spans: Sequence[LabelledSpan], others: Sequence[LabelledSpan]) -> np.ndarray:
    """Whether each span comes within the tolerance of any of the others, which are in order and do not overlap."""
    (starts, ends), (other_starts, other_ends) = (
        np.array([span[:2] for span in side], float).reshape(-1, 2).T for side in (spans, others)
    )
    ended_before = np.searchsorted(other_ends, starts - EVENT_TOLERANCE_SECONDS)
    return np.asarray(np.searchsorted(other_starts, ends + EVENT_TOLERANCE_SECONDS, side="right") > ended_before)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
