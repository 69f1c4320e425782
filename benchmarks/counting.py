"""How well the open-world loop counts new classes, and how it copes when they are rare or absent.

Inside a project, after `dvc repro embed` on a labelled dataset: python -m benchmarks.counting <ucf10 or ixmas>
The name picks the built-in study whose five choices of novel classes are thinned.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.machine import save
from ncd.datasets.clips import read_annotations
from ncd.datasets.holdout import hold_out, last_groups
from ncd.datasets.settings import SplitParams
from ncd.datasets.split import draw_split
from ncd.evaluation.metrics import open_world_metrics
from ncd.evaluation.results import Results
from ncd.features.table import Features
from ncd.methods import OPEN_WORLD
from ncd.methods.open_set.base import Detector
from ncd.workflow import paths
from ncd.workflow.params import ParamsFile
from ncd.workflow.project.pipeline import repository_file
from ncd.workflow.runs import Task, configured_method, run_open_world

SEEDS = range(5)
MAX_NEW_CLASSES = 5


class Dataset:
    def __init__(self) -> None:
        params = ParamsFile()
        self.settings, self.params = params, params.read("split", SplitParams)
        self.annotations, self.table = read_annotations(paths.ANNOTATIONS), Features.load(paths.FEATURES)

    def loop(self, **changes: Any) -> dict[str, float]:
        params = self.params.model_copy(update=changes)
        split, training_truth, held_out_truth = draw_split(self.annotations, params)
        if not split.hidden_class_count:
            # The split makes a mixed pool only when it hides a class.
            pool = last_groups(hold_out(self.annotations, params)[0], params.mixed_pool_share)
            split = replace(split, mixed_pool=[clip.key for clip in pool])
        with tempfile.TemporaryDirectory() as folder:
            model = configured_method(OPEN_WORLD, self.settings)
            run_open_world(model, Task.of(split, self.table), Path(folder), {}, training_truth)
            return open_world_metrics(Results.load(Path(folder)), held_out_truth)

    def seconds_to_add_a_class(self, name: str, novel: list[str]) -> float:
        split, truth, _ = draw_split(self.annotations, self.params.model_copy(update={"novel": novel}))
        task = Task.of(split, self.table)
        labels = task.labels.copy()
        method: Detector = configured_method(name, self.settings).fit(task.training, labels, **task.columns)
        labels[[row for row, key in enumerate(task.training.keys) if truth[key] == novel[0]][:5]] = novel[0]
        started = time.perf_counter()
        method.add_classes(task.training, labels, **task.columns)
        return round(time.perf_counter() - started, 3)


def main() -> None:
    name, dataset = sys.argv[1], Dataset()
    choices = [
        repeat["split.novel"] for repeat in repository_file(f"ncd/workflow/studies/builtin/{name}.yaml")["repeats"]
    ]
    counts = range(1, MAX_NEW_CLASSES + 1)
    found = {count: [dataset.loop(novel=count, seed=seed)["classes_found"] for seed in SEEDS] for count in counts}
    top1 = {
        str(ratio): round(
            float(np.mean([dataset.loop(novel=novel, novel_ratio=ratio)["top1"] for novel in choices])), 4
        )
        for ratio in (None, 5)
    }
    figures = {
        "found_by_true_count": found,
        "share_within_one": float(np.mean([abs(n - count) <= 1 for count in counts for n in found[count]])),
        "found_with_no_new_class": dataset.loop(novel=0)["classes_found"],
        "top1_by_novel_ratio": top1,
        "seconds_to_add_a_class": {m: dataset.seconds_to_add_a_class(m, choices[0]) for m in ("podn", "margin")},
    }
    print(save(f"counting_{name}", figures).read_text())


if __name__ == "__main__":
    main()
