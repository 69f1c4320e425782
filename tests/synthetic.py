"""Cached features with a known structure: action, plus the group's and the view's nuisance, plus noise."""

from dataclasses import dataclass

import numpy as np
import torch

from ncd.datasets.split import Split, TrainingClip
from ncd.features.space import FeatureSpace
from ncd.features.streams import Stream
from ncd.features.table import Features
from ncd.methods.arguments import training_set
from ncd.training.cached import CachedInputs
from ncd.workflow.params import ParamsFile
from ncd.workflow.runs import Task, configured_method
from tests.project import changed_params

# As the stages do for heads. More threads also crawl beside other test workers.
torch.set_num_threads(1)

WIDTH = 96
QUICK = {"features.dimensions": 48, "train.epochs": 20, "network.embedding_width": 128, "growth.steps": 50}


def quick_method(name, changes=None):
    """With `changes` to params.yaml by dotted name."""
    sections = changed_params(QUICK | (changes or {}))
    return configured_method(name, ParamsFile(sections=sections))


@dataclass
class Synthetic:
    table: Features
    split: Split
    truth: dict[str, str]

    @property
    def training_truth(self):
        return {clip.key: self.truth[clip.key] for clip in self.split.train}

    @property
    def task(self):
        return Task.of(self.split, self.table)

    @property
    def data(self):
        """The training clips as a method's `learn` gets them."""
        task, space = self.task, FeatureSpace(self.table.streams, 48, 1.0).fit(self.table.values)
        inputs = CachedInputs(task.training.keys, task.training.values, space, 0.6)
        return training_set(inputs, task.training, task.labels, **task.columns)


def synthetic(known=3, novel=3, groups=10, views=2, takes=2, view_effect=0.3, labelled_groups=None, branches=1, seed=0):
    """The last three groups are held out. Known classes have labels in the first `labelled_groups`, or in all."""
    generator = np.random.default_rng(seed)
    actions, people, cameras = (generator.normal(size=(count, WIDTH)) for count in (known + novel, groups, views))
    rows = [
        (a, g, t, v) for a in range(known + novel) for g in range(groups) for t in range(takes) for v in range(views)
    ]
    keys, values, train, held_out, truth = [], [], [], [], {}
    for number, at in enumerate(generator.permutation(len(rows))):
        action, group, take, view = rows[at]
        key = f"{number:06d}"
        clip = actions[action] + 0.4 * people[group] + view_effect * cameras[view] + 0.7 * generator.normal(size=WIDTH)
        keys.append(key)
        values.append(clip + 0.3 * generator.normal(size=(3, WIDTH)))
        truth[key] = f"class{action}"
        if group >= groups - 3:
            held_out.append(key)
        else:
            label = action if action < known and group < (labelled_groups or groups) else None
            train.append(TrainingClip(key, label, group, (action * groups + group) * takes + take, view))
    streams = [Stream(f"part{at}", WIDTH // branches, branch=f"branch{at}") for at in range(branches)]
    table = Features(keys, streams, np.array(values, np.float16))
    return Synthetic(table, Split([f"class{a}" for a in range(known)], novel, train, held_out, []), truth)
