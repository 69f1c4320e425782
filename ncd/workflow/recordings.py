"""The stages' work on uncut recordings: their steps, and from those a model and what it is worth."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ncd.core.files import read_document
from ncd.core.settings import validated
from ncd.core.tables import write_csv
from ncd.datasets.labelled_time import LabelledSpan
from ncd.datasets.names import IGNORED
from ncd.datasets.recordings import Annotated
from ncd.datasets.scan import clip_key
from ncd.errors import NcdError
from ncd.evaluation.left_out import LeftOut, Segment, TimelineResults
from ncd.evaluation.results import MODEL_FILE
from ncd.features.provenance import Provenance
from ncd.features.settings import StepParams
from ncd.features.steps.table import Steps
from ncd.methods.timeline.model import Judgement, TimelineModel
from ncd.workflow import paths

QUESTIONS_FILE = "questions.csv"
# The first three are the labels file's, which does not read the others.
QUESTION_COLUMNS = ["path", "label", "key", "#start", "#end", "#guess", "#reason"]


def load_steps(keys: Iterable[str]) -> dict[str, Steps]:
    origin = read_document(paths.STEPS_ORIGIN)
    made = validated(StepParams, origin["settings"]), validated(Provenance, origin["provenance"])
    return {key: Steps.load(paths.STEPS / key, *made) for key in keys}


def run_timeline(model: TimelineModel, recordings: Sequence[Annotated], folder: Path) -> TimelineResults:
    """Held-out recordings are scored if any is annotated. Otherwise the others are, each left out in turn."""
    steps = load_steps(each.key for each in recordings)
    training = [each for each in recordings if not each.is_held_out]
    if not training:
        raise NcdError(f"none of the recordings to train on could be read; see {paths.BAD_RECORDINGS}")
    model.fit(
        [steps[each.key] for each in training], [each.spans for each in training], [each.group for each in training]
    )
    questions = [
        {"key": training[asked.recording].key, "path": training[asked.recording].path} | vars(asked)
        for asked in model.questions()
    ]
    write_csv(folder / QUESTIONS_FILE, QUESTION_COLUMNS, list(map(_question_row, questions)))
    if not model.classes_:
        clusters = ([Segment(*span, 0) for span in spans] for spans in model.discover())
        shown = [_left_out(each, steps[each.key], own) for each, own in zip(training, clusters, strict=True)]
        return TimelineResults(shown, questions)
    model.save(folder / MODEL_FILE)
    tested = [each for each in recordings if each.is_held_out and each.spans]
    judged = [model.judge(steps[each.key]) for each in tested] or model.left_out_
    shown = [_left_out(each, own.steps, segments_of(own)) for each, own in zip(tested or training, judged, strict=True)]
    protocol = "test" if tested else "groups" if model.leaves_out_groups_ else "parts"
    return TimelineResults(shown, questions, model.classes_, protocol)


def segments_of(judged: Judgement) -> list[Segment]:
    return [
        Segment(*span, float(judged.probabilities[run, judged.path[run.start]].mean()))
        for span, run in zip(judged.spans(), judged.runs(), strict=True)
    ]


def _question_row(asked: dict[str, Any]) -> list[Any]:
    span = asked["start_seconds"], asked["end_seconds"]
    return [asked["path"], "", clip_key(asked["key"], *span), *span, asked["guess"], asked["reason"]]


def _left_out(recording: Annotated, steps: Steps, segments: list[Segment]) -> LeftOut:
    end = float(steps.seconds[-1, 1])
    spans = [
        LabelledSpan(start, min(stop, end), label)
        for start, stop, label in recording.spans
        if start < end and label != IGNORED
    ]
    return LeftOut(recording.path, end, spans, segments)
