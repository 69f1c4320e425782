"""Uncut recordings on the page: their labels at once, and their timelines as soon as the model has learned."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ncd.datasets.labelled_time import NO_LABEL, LabelledSpan, flattened
from ncd.datasets.recordings import Annotated
from ncd.datasets.scan import clip_key, span_of
from ncd.errors import NcdError
from ncd.evaluation.left_out import MOMENTS_CAVEAT, PROTOCOLS, Segment, TimelineResults
from ncd.evaluation.timelines import labels_at
from ncd.review.board import Json, paged
from ncd.review.footage import Footage, NotFoundError
from ncd.review.reading import Reading

if TYPE_CHECKING:
    from ncd.features.steps.table import Steps

PAGE_MOMENTS, SIMILAR_MOMENTS, MIN_STEPS_APART = 24, 48, 8
STEPS_AT_ONCE = 4096
REASONS = {
    "recurring": "Recurs often",
    "novel": "Unlike the labels",
    "rare": "Like a rare class",
    "doubtful": "In doubt",
}


@dataclass(frozen=True)
class Learned:
    recordings: list[Annotated]
    results: TimelineResults
    predicted: dict[str, list[Segment]]  # by key; the clusters, while no time is labelled


class Timelines:
    """Learning takes seconds, so it runs beside the server. Acts that come meanwhile are learned together."""

    def __init__(
        self, footage: Footage, load: Callable[[], Mapping[str, "Steps"]], learn: Callable[[list[Annotated]], Learned]
    ) -> None:
        self._footage, self._load, self._learn = footage, load, learn
        self._lock = threading.Lock()
        self._wanted: list[Annotated] | None = None
        self._learned: Learned | None = None
        self._changed: list[tuple[str, LabelledSpan, str]] = []
        self._is_learning, self._rounds, self._problem = False, 0, ""

    @cached_property
    def _steps(self) -> Mapping[str, "Steps"]:
        return self._load()

    def status(self, reading: Reading, start: bool = False) -> Json:
        """Once started, it follows the labels."""
        with self._lock:
            if (start or self._wanted) and reading.time.recordings != self._wanted:
                self._wanted = reading.time.recordings
                if not self._is_learning:
                    self._is_learning = True
                    threading.Thread(target=self._work, daemon=True).start()
            return {
                "isLearning": self._is_learning,
                "round": self._rounds,
                "problem": self._problem,
                "changedSeconds": sum(span.end_seconds - span.start_seconds for _, span, _ in self._changed),
            }

    def overview(self, reading: Reading) -> Json:
        self.status(reading, start=True)
        learned = self._learned or Learned([], TimelineResults(), {})
        said: dict[str, list[LabelledSpan]] = {key: [] for key in self._steps}
        for key, span in reading.time.said.values():
            said.setdefault(key, []).append(span)
        tracks = [
            {
                "key": each.key,
                "caption": self._footage.caption(each.key),
                "seconds": float(self._steps[each.key].seconds[-1, 1]),
                "isHeldOut": each.is_held_out,
                "labelled": each.spans,
                "said": flattened(said[each.key]),
                "predicted": learned.predicted.get(each.key, []),
            }
            for each in reading.time.recordings
            if each.key in self._steps
        ]
        found = summary(learned.results, self._footage)
        spans = {each.key: each.spans for each in reading.time.recordings}
        # New questions come only once the model has learned the answer.
        questions = [
            each
            for each in found["questions"]
            if labels_at(np.array([(each["start"] + each["end"]) / 2]), spans[each["recording"]])[0] == NO_LABEL
        ]
        return found | {"tracks": tracks, "questions": questions}

    def changed(self, page: int) -> Json:
        def moments(part: slice) -> list[Json]:
            return [moment(self._footage, key, *span, f"was {old}") for key, span, old in self._changed[part]]

        return paged(len(self._changed), page, PAGE_MOMENTS, moments)

    def like(self, key: str, page: int) -> Json:
        """The moments most like a span, none of them next to another."""
        if key[:20] not in self._steps:
            raise NotFoundError("the project has no such recording")
        steps, (start, end) = self._steps[key[:20]], span_of(key)
        inside = np.flatnonzero((steps.seconds[:, 1] > (start or 0)) & (steps.seconds[:, 0] < (end or np.inf)))
        if not len(inside):
            raise NcdError("the recording has no frames in that span")
        example, found = self._space.vectors(steps, inside[:STEPS_AT_ONCE]).mean(axis=0), []
        for name, other in self._steps.items():
            chunks = np.split(np.arange(len(other)), range(STEPS_AT_ONCE, len(other), STEPS_AT_ONCE))
            distances = np.concatenate([np.square(self._space.vectors(other, c) - example).sum(axis=1) for c in chunks])
            if other is steps:
                distances[max(inside[0] - MIN_STEPS_APART, 0) : inside[-1] + MIN_STEPS_APART] = np.inf
            for _ in range(SIMILAR_MOMENTS):
                if np.isfinite(distances[best := int(distances.argmin())]):
                    found.append((distances[best], name, float(other.seconds[best, 0]), float(other.seconds[best, 1])))
                    distances[max(best - MIN_STEPS_APART, 0) : best + MIN_STEPS_APART] = np.inf
        found, predicted = sorted(found)[:SIMILAR_MOMENTS], self._learned.predicted if self._learned else {}

        def moments(part: slice) -> list[Json]:
            return [
                moment(self._footage, name, first, last, labels_at(np.array([first]), predicted.get(name, []))[0])
                for _, name, first, last in found[part]
            ]

        return paged(len(found), page, PAGE_MOMENTS, moments)

    @cached_property
    def _space(self) -> Any:
        from ncd.methods.timeline.space import StepSpace
        from ncd.methods.timeline.validation import APPEARANCE_WEIGHTS

        return StepSpace.fit(list(self._steps.values()), APPEARANCE_WEIGHTS[0])

    def _work(self) -> None:
        is_learning = True
        while is_learning:
            wanted, learned, changed, problem = self._wanted or [], self._learned, [], ""
            try:
                learned = self._learn(wanted)
                changed = self._differences(self._learned, learned) if self._learned else []
            except Exception as error:  # The page would otherwise wait for ever.
                problem = f"The model of recordings could not learn: {error}"
            with self._lock:
                self._learned, self._changed, self._problem = learned, changed, problem
                self._rounds += 1
                self._is_learning = is_learning = wanted is not self._wanted

    def _differences(self, old: Learned, new: Learned) -> list[tuple[str, LabelledSpan, str]]:
        """The unlabelled time whose prediction changed, the longest first, each with its earlier one."""
        changed, renames = [], dict[str, str]()
        for before, after in zip(old.recordings, new.recordings, strict=True):
            names = labels_at(np.array([span.start_seconds for span in before.spans]), after.spans)
            renames |= {span.label: name for span, name in zip(before.spans, names, strict=True) if name}
        renames = {name: renamed for name, renamed in renames.items() if name not in new.results.classes}
        for before, after in zip(old.recordings, new.recordings, strict=True):
            if after.key in new.predicted:
                seconds = self._steps[after.key].seconds
                layers = (old.predicted.get(after.key, []), new.predicted[after.key], before.spans, after.spans)
                was, now, *labelled = (labels_at(seconds.mean(axis=1), spans) for spans in layers)
                is_other = np.array([renames.get(name, name) for name in was], object) != now
                steps = np.flatnonzero(is_other & np.all([own == NO_LABEL for own in labelled], axis=0))
                for start, end, label in flattened(map(LabelledSpan, seconds[steps, 0], seconds[steps, 1], now[steps])):
                    earlier = was[np.searchsorted(seconds[:, 0], start)] or "unnamed"
                    changed.append((after.key, LabelledSpan(start, end, label), earlier))
        return sorted(changed, key=lambda change: change[1].start_seconds - change[1].end_seconds)


def summary(results: TimelineResults, footage: Footage) -> Json:
    """The questions, and how far to trust a timeline."""
    holders = Counter(label for each in results.scored for label in {span.label for span in each.annotated})
    scores = results.scores()
    questions = [
        moment(footage, each["key"], each["start_seconds"], each["end_seconds"], each["guess"], REASONS[each["reason"]])
        for each in results.questions
    ]
    return {
        "hasModel": bool(results.classes),
        "questions": questions,
        "scores": scores
        and {
            **asdict(scores.timeline),
            "baseline": scores.baseline.accuracy,
            "commonest": scores.commonest_class,
            "beatsBaseline": scores.beats_baseline,
            "protocol": PROTOCOLS[results.protocol],
            "caveat": MOMENTS_CAVEAT if results.rests_on_moments else "",
            "loneClasses": [name for name, count in holders.items() if count == 1 and results.protocol == "groups"],
        },
    }


def moment(footage: Footage, recording: str, start: float, end: float, guess: str | None, note: str = "") -> Json:
    key = clip_key(recording, start, end)
    place = {"key": key, "caption": footage.caption(key), "recording": recording, "start": start, "end": end}
    return place | {"title": guess or "", "origin": "inferred", "note": note}
