import csv
from typing import get_args

import numpy as np
import pytest
from PIL import Image

from ncd.core.files import write_json
from ncd.core.tables import unguard, write_csv
from ncd.evaluation.results import Results
from ncd.workflow.studies.definition import FigureName
from ncd.workflow.studies.figures import write_figures
from ncd.workflow.studies.outcome import Outcome
from ncd.workflow.studies.tables import write_tables

# Matplotlib would fail on the first as TeX.
CLASSES = ["$\\nothing{$", "_walk", "<b>run</b>"]


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def made_up_outcome(folder, accuracy):
    outcome = Outcome(folder)
    metrics = outcome.tracked / "metrics"
    write_json(metrics / "discovery.json", {"kmeans": {"acc": accuracy, "silhouette": -accuracy}})
    write_json(metrics / "open_set.json", {"podn": {"top1_old": 0.9, "top1_new": accuracy}})
    points = [{"method": "kmeans", "x": x, "y": x, "class": name, "role": "known"} for x, name in enumerate(CLASSES)]
    write_json(metrics / "plots/tsne.json", points)
    details = {
        "prototypes": np.eye(3).tolist(),
        "mean_features": (np.eye(3) / 2 + 0.1).tolist(),
        "mixtures": {"$new$": [0.2, 0.7, 0.1]},
        "final_classes": [*CLASSES, "$new$"],
    }
    Results(classes=CLASSES, details=details).save(folder / "podn")
    return outcome


def test_tables_hold_the_mean_and_spread_of_the_runs_that_finished(plan_of, tmp_path):
    plan = plan_of("""
        metrics: [acc, silhouette, nmi]
        paper_data: their clips
        rows: [{name: "=a|b", method: kmeans, paper: {acc: 82.7}}]
    """)
    names = dict(zip(plan.experiments, ["first", "second", "third"], strict=True))
    outcomes = {e: made_up_outcome(tmp_path / names[e], acc) for e, acc in zip(names, [0.5, 0.7], strict=False)}
    text = write_tables(plan, outcomes, names, [], tmp_path)
    assert "| =a\\|b | 60.0 ± 14.1 | -0.60 ± 0.14 | n/a | 2 of 3 | 82.7 |" in text
    assert "experiments failed: third." in text and "their own data: their clips" in text
    assert read_csv(tmp_path / "table.csv")[1:] == [
        ["'=a|b", "kmeans", "acc", "0.6", "0.141421", "2"],
        ["'=a|b", "kmeans", "silhouette", "-0.6", "0.141421", "2"],
    ]


def test_figures_take_any_class_name_and_none_is_left_stale(plan_of, tmp_path):
    names = list(get_args(FigureName))
    plan = plan_of(f"{{seeds: 1, figures: {names}, rows: [{{method: kmeans}}, {{method: podn}}]}}")
    written = write_figures(plan, {plan.experiments[0]: made_up_outcome(tmp_path / "outcome", 0.5)}, tmp_path)
    assert [path.stem for path in written] == names
    assert all(np.asarray(Image.open(path).convert("L")).std() > 5 for path in written)
    assert write_figures(plan, {}, tmp_path) == list(tmp_path.glob("*.png")) == []


@pytest.mark.parametrize("text", ["=1+1", "+a", "-a", "@a", "\ta", "\ra", "'=a", "'a", "a=b", "", 'é,"\n'])
def test_csv_text_is_never_a_formula_and_reads_back(tmp_path, text):
    write_csv(tmp_path / "a.csv", [text, "number"], [[text, -1.5]])
    (heading, _), (cell, number) = read_csv(tmp_path / "a.csv")
    assert not cell.startswith(tuple("=+-@\t\r"))
    assert (heading, unguard(cell), number) == (cell, text, "-1.5")
