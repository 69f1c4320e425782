"""What the `open_world` stage found, by key."""

from types import SimpleNamespace

from ncd.datasets.answers import Answers
from ncd.methods.open_world.naming import Naming
from ncd.methods.open_world.questions import questions
from ncd.review.findings import Findings


def found_in(folder, answers=None):
    findings = Findings.load(folder)
    sorting, naming = findings.sorting, Naming(findings.sorting, Answers(**answers or {}).by_row(findings.rows))
    recognised, clusters = naming.describe()

    def keys(rows):
        return [findings.keys[row] for row in rows]

    return SimpleNamespace(
        known=[
            SimpleNamespace(name=name, recognised=keys(rows), labelled=(sorting.labels[sorting.of_clip] == at).sum())
            for at, (name, rows) in enumerate(recognised.items())
        ],
        clusters=[SimpleNamespace(name=cluster.name, clips=keys(cluster.rows)) for cluster in clusters],
        suggestions=keys(questions(naming)),
    )
