"""A project's footage and findings, from made-up features of a known structure."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from ncd.datasets.labels import Nameable
from ncd.datasets.recordings import Annotated
from ncd.review.acts import Act
from ncd.review.findings import Findings
from ncd.review.footage import Footage
from ncd.review.session import Session
from tests.synthetic import quick_method, synthetic

RECORDING = "f" * 20


@cache
def fitted(clusters=None):
    """The model, its findings, and each row's true class. Three known classes and three new ones, in two views."""
    dataset = synthetic(labelled_groups=3)
    task = dataset.task
    model = quick_method("open_world", {"open_world.new_classes": clusters})
    model.fit(task.training, task.labels, **task.columns)
    keys = [f"{row:020x}" for row in range(len(task.labels))]
    findings = Findings(keys, model.sorting_, model.left_out_classes(), model.embedding_[:, :2], model.n_suggestions)
    return model, findings, np.array([dataset.truth[key] for key in task.training.keys])


def footage_of(findings, root, spans=None):
    """With `spans`, it has a recording that the dataset annotates so."""
    sorting = findings.sorting
    labels = zip(findings.keys, sorting.labels[sorting.of_clip], strict=True)
    labelled = {key: sorting.classes[label] for key, label in labels if label >= 0}
    clips = Nameable(
        {key: f"{key[-3:]}.mp4" for key in findings.keys}, labelled, findings.rows.keys() - labelled.keys()
    )
    recordings = [] if spans is None else [Annotated(RECORDING, "long.mp4", 0, False, spans)]
    return Footage(root, clips, recordings, root / "shards", [], is_benchmark=False)


@dataclass
class Reviewer:
    """Acts as the page does, with clips given by row."""

    file: Path
    clusters: int | None = None
    spans: list | None = None

    def __post_init__(self):
        self.model, self.findings, self.truth = fitted(self.clusters)
        footage = footage_of(self.findings, self.file.parent, self.spans)
        self.session = Session(self.file, footage, self.findings, self.file.parent / "store")

    def restarted(self):
        return replace(self)

    @property
    def board(self):
        return self.session.current().board

    def act(self, kind, rows=(), keys=(), **fields):
        """Returns the other clips that changed."""
        self.session.current()
        keys = [*keys, *(self.findings.keys[row] for row in rows)]
        self.session.act(Act(kind=kind, keys=keys, revision=self.session.revision, **fields))
        return self.session.change.others.tolist()

    def undo(self):
        self.session.current()
        self.session.undo(self.session.revision)

    def sizes(self):
        return {each["title"]: each["size"] for each in self.board.sets}

    def performances(self, title):
        """One row of each of a set's unlabelled performances, the most typical first."""
        rows = [row for row in self.board.members(title).tolist() if self.board.origins[row] == 0]
        return list({self.findings.sorting.of_clip[row]: row for row in rows}.values())

    def views_of(self, row):
        of_clip = self.findings.sorting.of_clip
        return [other for other in np.flatnonzero(of_clip == of_clip[row]).tolist() if other != row]
