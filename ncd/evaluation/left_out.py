"""What the `timeline` stage leaves for `evaluate` and the report: timelines of footage that their model never saw."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ncd.core.files import read_document, write_document
from ncd.datasets.labelled_time import LabelledSpan
from ncd.datasets.names import UNKNOWN
from ncd.evaluation import runs
from ncd.evaluation.timelines import STEP_SECONDS, Recording, Scores, annotated_steps, score_beside_baseline

RESULTS_FILE = "results.json"
HEADLINES = runs.HEADLINES["timeline"]
PROTOCOLS = {
    "test": "on the held-out recordings",
    "groups": "on each recording by a model that was trained without it",
    "parts": "on each part of the labelled time by a model that was trained without it. One recording or group "
    "has all the labels, so expect less on others",
}
MOMENT_SECONDS = 1.5
MOMENTS_CAVEAT = (
    "Most labels are single moments that were picked for being hard, so these figures understate the accuracy by "
    "time, and those of segments and events mean little. Annotate one recording in full for a fair figure."
)
MAX_JACKKNIFE_BLOCKS = 10
CONFIDENCE_BINS = 10


class Segment(NamedTuple):
    start_seconds: float
    end_seconds: float
    label: str
    confidence: float


@dataclass(frozen=True)
class LeftOut:
    path: str
    seconds: float
    annotated: list[LabelledSpan]
    predicted: list[Segment]  # the clusters, while no time is labelled

    @property
    def recording(self) -> Recording:
        return Recording(self.annotated, [LabelledSpan(*segment[:3]) for segment in self.predicted])


@dataclass(frozen=True)
class TimelineResults:
    recordings: list[LeftOut] = field(default_factory=list)
    questions: list[dict[str, Any]] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    protocol: str = ""  # one of PROTOCOLS, or none while there is no model

    def save(self, folder: Path) -> None:
        write_document(folder / RESULTS_FILE, **asdict(self))

    @classmethod
    def load(cls, folder: Path) -> "TimelineResults":
        fields = read_document(folder / RESULTS_FILE)
        recordings = [
            LeftOut(path, seconds, [LabelledSpan(*each) for each in annotated], [Segment(*each) for each in predicted])
            for path, seconds, annotated, predicted in map(dict.values, fields.pop("recordings"))
        ]
        return cls(recordings, **fields)

    @property
    def scored(self) -> list[LeftOut]:
        return [each for each in self.recordings if self.protocol and each.annotated and each.predicted]

    @property
    def rests_on_moments(self) -> bool:
        lengths = [end - start for each in self.scored for start, end, _ in each.annotated]
        return 2 * sum(length <= MOMENT_SECONDS for length in lengths) > len(lengths)

    def scores(self) -> Scores | None:
        return score_beside_baseline([each.recording for each in self.scored])

    def metrics(self) -> dict[str, Any]:
        if not (scores := self.scores()):
            return {}
        figures: dict[str, Any] = {}
        for name, error in zip(HEADLINES, self._standard_errors(), strict=True):
            figures[name] = getattr(scores.timeline, name)
            figures |= {} if error is None else {f"{name}_se": error}
            figures[f"baseline_{name}"] = getattr(scores.baseline, name)
        classes = {
            name: {figure: round(value, 4) for figure, value in vars(score).items() if value is not None}
            for name, score in scores.timeline.classes.items()
        }
        figures["runs"] = min(len(self.scored), MAX_JACKKNIFE_BLOCKS)
        figures["calibration_error"] = calibration_error(self.scored)
        return {name: round(value, 4) for name, value in figures.items()} | {
            "beats_baseline": scores.beats_baseline,
            "classes": classes,
        }

    def _standard_errors(self) -> list[float | None]:
        """By the jackknife, over blocks of recordings."""
        recordings = [each.recording for each in self.scored]
        count = min(len(recordings), MAX_JACKKNIFE_BLOCKS)
        trials = [
            score_beside_baseline([each for at, each in enumerate(recordings) if at % count != block])
            for block in range(count)
        ]
        figures = [[getattr(trial.timeline, name) for name in HEADLINES] for trial in trials if trial]
        if len(figures) < 2:
            return [None] * len(HEADLINES)
        return list(np.sqrt((len(figures) - 1) * np.var(figures, axis=0)).tolist())


def calibration_error(recordings: list[LeftOut]) -> float:
    """How far the confidence in a class lies from how often it is right, on average over the annotated time."""
    stated, right = [], []
    for each in recordings:
        truth, said = annotated_steps(each.recording)
        steps = np.flatnonzero(~np.isin(said, ["", UNKNOWN]))
        starts, _, _, confidences = zip(*each.predicted, strict=True)
        stated += np.array(confidences)[np.searchsorted(starts, (steps + 0.5) * STEP_SECONDS, "right") - 1].tolist()
        right += (truth == said)[steps].tolist()
    bins = (np.array(stated) * CONFIDENCE_BINS).astype(int).clip(max=CONFIDENCE_BINS - 1)
    return float(np.abs(np.bincount(bins, np.subtract(stated, right, dtype=float))).sum() / max(len(stated), 1))
