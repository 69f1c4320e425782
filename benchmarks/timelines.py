"""Timelines of recordings that the model has not seen, beside a baseline's.

`python -m benchmarks.timelines FOLDER` takes a folder of annotated recordings. In order of their paths, recording n
is tested in fold n mod 3, and the figures pool the folds. There are three protocols:

- all annotations;
- no annotations, and 40 answers: the method picks moments of the training recordings, and is told their classes;
- the rare class is cut out of training, and should then be `unknown`.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import typer

import ncd
from benchmarks import machine, timeline_baseline
from ncd.core.hashes import content_hashes
from ncd.core.machine import store_folder
from ncd.datasets.labelled_time import NO_LABEL, LabelledSpan
from ncd.datasets.layouts import list_clips
from ncd.datasets.names import IDLE, IGNORED, UNKNOWN
from ncd.datasets.recordings import annotate_recordings, separate
from ncd.datasets.settings import DataParams, SplitParams
from ncd.datasets.windows import file_seconds
from ncd.evaluation.left_out import LeftOut, Segment, TimelineResults
from ncd.evaluation.timelines import annotated_steps, labels_at
from ncd.methods.timeline.model import TimelineModel
from ncd.workflow.recordings import segments_of

FOLDS, ANSWERS = 3, 40
# The baseline is given whichever of these does best on the test recordings, and the first is its untuned default.
INVERSE_PENALTIES = (1.0, 0.01, 0.001)


@dataclass(frozen=True)
class Video:
    path: Path
    spans: list[LabelledSpan]
    steps: ncd.Steps
    baseline: np.ndarray

    def label_at(self, seconds: np.ndarray) -> np.ndarray:
        return labels_at(seconds, self.spans)


Learner = Callable[[Sequence[Video]], Callable[[Video], list[Segment]]]


def ours(spans_of: Callable[[Sequence[Video]], Sequence[Sequence[LabelledSpan]]]) -> Learner:
    def learn(training: Sequence[Video]) -> Callable[[Video], list[Segment]]:
        model = TimelineModel().fit([video.steps for video in training], spans_of(training))
        return lambda video: segments_of(model.judge(video.steps))

    return learn


def answers(training: Sequence[Video], rounds: Sequence[int], seed: int) -> list[list[LabelledSpan]]:
    """Only here do the annotations of the training recordings speak, and only at the moments that are asked."""
    spans: list[list[LabelledSpan]] = [[] for _ in training]
    for count in rounds:
        model = TimelineModel(random_state=seed).fit([video.steps for video in training], spans)
        for asked in model.questions(count):
            (label,) = training[asked.recording].label_at(np.array([(asked.start_seconds + asked.end_seconds) / 2]))
            spans[asked.recording].append(LabelledSpan(asked.start_seconds, asked.end_seconds, label or IDLE))
    return spans


def baseline(inverse_penalty: float, seed: int | None) -> Learner:
    """With a seed it asks about 40 moments, which it may choose from the annotated time."""

    def learn(training: Sequence[Video]) -> Callable[[Video], list[Segment]]:
        model = timeline_baseline.Baseline([video.baseline for video in training])
        labels = np.concatenate([video.label_at(np.arange(len(video.baseline)) / 2 + 0.25) for video in training])
        steps = np.flatnonzero(labels != NO_LABEL)
        steps = steps if seed is None else model.typical_steps(steps, ANSWERS, seed)
        model.fit(steps, labels[steps], inverse_penalty)
        return lambda video: [Segment(*span, 1.0) for span in model.predict(video.baseline)]

    return learn


def cross_validate(videos: Sequence[Video], learn: Learner) -> list[LeftOut]:
    predictors = [learn([each for at, each in enumerate(videos) if at % FOLDS != fold]) for fold in range(FOLDS)]
    return [
        LeftOut(v.path.name, v.steps.seconds[-1, 1], v.spans, predictors[at % FOLDS](v)) for at, v in enumerate(videos)
    ]


def figures(tested: list[LeftOut], rare: str) -> dict[str, float]:
    metrics = TimelineResults(tested, protocol="test").metrics()
    events = metrics.pop("classes")[rare]
    return {name: value for name, value in metrics.items() if "baseline" not in name} | {
        "rare_recall": events["events_found"] / events["events"],
        "rare_precision": events["predicted_events_right"] / max(events["predicted_events"], 1),
    }


def flagged(tested: list[LeftOut], rare: str) -> dict[str, float]:
    """An event is flagged if some of its own time is `unknown`."""
    events, (truth, said) = (
        [],
        map(np.concatenate, zip(*(annotated_steps(each.recording) for each in tested), strict=True)),
    )
    for each in tested:
        unknown = [segment for segment in each.predicted if segment.label == UNKNOWN]
        rares = [span for span in each.annotated if span.label == rare]
        events += [any(s.start_seconds < end and start < s.end_seconds for s in unknown) for start, end, _ in rares]
    return {
        "rare_events_flagged": float(np.mean(events)),
        "rare_time_flagged": float(np.mean(said[truth == rare] == UNKNOWN)),
        "other_time_flagged": float(np.mean(said[~np.isin(truth, [rare, NO_LABEL])] == UNKNOWN)),
    }


def summarised(runs: list[list[LeftOut]], measure: Callable[[list[LeftOut]], dict[str, float]]) -> dict[str, Any]:
    """The mean over the runs, for all folds together and for the first alone."""

    def mean(chosen: slice) -> dict[str, float]:
        each = [measure(run[chosen]) for run in runs]
        return {name: round(float(np.mean([own[name] for own in each])), 3) for name in each[0]}

    return {"pooled": mean(slice(None)), "first_fold": mean(slice(None, None, FOLDS))}


def read_videos(folder: Path) -> list[Video]:
    store, split = store_folder(), SplitParams(novel=0)
    footage = separate(
        list_clips(folder), DataParams(recordings="steps"), split, lambda paths: file_seconds(folder, paths, store)
    )
    recordings = annotate_recordings(
        footage, content_hashes(folder, {row.path for row in footage.recordings}, store), split
    )
    files, videos = [folder / each.path for each in recordings], []
    for file, each, steps in zip(files, recordings, ncd.embed_recordings(files), strict=True):
        if not (kept := store / "timeline-baseline" / f"{each.key}.npy").exists():
            kept.parent.mkdir(exist_ok=True)
            np.save(kept, timeline_baseline.features(file))
        videos.append(Video(file, each.spans, steps, np.load(kept)))
    return videos


def main(folder: Path, name: str = "timelines", rare: str = "fall", seeds: int = 3) -> None:
    videos, results = read_videos(folder), {}

    def run(title: str, learners: Sequence[Learner], measure: Any = figures) -> None:
        results[title] = summarised(
            [cross_validate(videos, each) for each in learners], lambda each: measure(each, rare)
        )
        print(title, json.dumps(results[title]), flush=True)

    def without_rare(training: Sequence[Video]) -> list[list[LabelledSpan]]:
        return [
            [span._replace(label=IGNORED) if span.label == rare else span for span in each.spans] for each in training
        ]

    run("all annotations", [ours(lambda training: [video.spans for video in training])])
    run("rare class absent", [ours(without_rare)], flagged)
    for title, rounds in (("in rounds of 16, 16 and 8", [16, 16, 8]), ("16, then one at a time", [16] + [1] * 24)):
        run(f"40 answers, {title}", [ours(partial(answers, rounds=rounds, seed=seed)) for seed in range(seeds)])
    for penalty in INVERSE_PENALTIES:
        run(f"baseline with C={penalty}, all annotations", [baseline(penalty, None)])
        run(f"baseline with C={penalty}, 40 answers", [baseline(penalty, seed) for seed in range(seeds)])
    print(machine.save(name, results))


if __name__ == "__main__":
    typer.run(main)
