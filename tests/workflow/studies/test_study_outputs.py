import csv
from typing import get_args

import numpy as np
import pytest
from PIL import Image

from ncd.core.tables import unguard, write_csv
from ncd.evaluation.results import Results
from ncd.evaluation.runs import Run
from ncd.workflow.studies.definition import FigureName
from ncd.workflow.studies.figures import write_figures
from ncd.workflow.studies.plan import Measured
from ncd.workflow.studies.tables import write_tables

# Matplotlib would fail on the first as TeX.
CLASSES = ["$\\nothing{$", "_walk", "<b>run</b>"]


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def made_up(accuracy, split="a"):
    details = {
        "prototypes": np.eye(3).tolist(),
        "mean_features": (np.eye(3) / 2 + 0.1).tolist(),
        "mixtures": {"$new$": [0.2, 0.7, 0.1]},
        "final_classes": [*CLASSES, "$new$"],
    }
    return Measured(
        [
            Run("discovery", "kmeans", split, {"acc": accuracy, "silhouette": -accuracy}),
            Run("open_set", "podn", split, {"top1_old": 0.9, "top1_new": accuracy}),
        ],
        {"kmeans": [{"x": x, "y": x, "class": name, "role": "known"} for x, name in enumerate(CLASSES)]},
        {"podn": Results(classes=CLASSES, details=details)},
    )


def test_tables_hold_the_mean_and_spread_of_the_runs_that_finished(plan_of, tmp_path):
    plan = plan_of("""
        metrics: [acc, silhouette, nmi]
        paper_data: their clips
        settings: {data.root: a`b}
        rows: [{name: "=a|b", method: kmeans, paper: {acc: 82.7}}]
    """)
    plan.experiments[0].measured, plan.experiments[1].measured = made_up(0.5), made_up(0.7)
    text = write_tables(plan, [], tmp_path)
    assert '`data.root="a\\u0060b"`' in text
    assert "| =a\\|b | 60.0 ± 10.0 | -0.60 ± 0.10 | n/a | 2 (1 failed) | 82.7 |" in text
    assert "experiments failed: mine-a-b-seed-2." in text and "their own data: their clips" in text
    assert read_csv(tmp_path / "table.csv")[1:] == [
        ["'=a|b", "kmeans", "acc", "0.6", "0.141421", "2", "0.1"],
        ["'=a|b", "kmeans", "silhouette", "-0.6", "0.141421", "2", "0.1"],
    ]


def test_more_seeds_of_a_split_do_not_shrink_the_error(plan_of):
    plan = plan_of("{seeds: 4, rows: [{method: kmeans}]}")
    for experiment, run in zip(plan.experiments, [(0.5, "a"), (0.5, "a"), (0.7, "b"), (0.7, "b")], strict=True):
        experiment.measured = made_up(*run)
    assert plan.rows[0].summary("acc").error == pytest.approx(0.1)


def test_figures_take_any_class_name_and_none_is_left_stale(plan_of, tmp_path):
    names = list(get_args(FigureName))
    plan = plan_of(f"{{seeds: 1, figures: {names}, rows: [{{method: kmeans}}, {{method: podn}}]}}")
    plan.experiments[0].measured = made_up(0.5)
    written = write_figures(plan, tmp_path)
    assert [path.stem for path in written] == names
    assert all(np.asarray(Image.open(path).convert("L")).std() > 5 for path in written)
    plan.experiments[0].measured = None
    assert write_figures(plan, tmp_path) == list(tmp_path.glob("*.png")) == []


@pytest.mark.parametrize("text", ["=1+1", "+a", "-a", "@a", "\ta", "\ra", "'=a", "'a", "a=b", "", 'é,"\n'])
def test_csv_text_is_never_a_formula_and_reads_back(tmp_path, text):
    write_csv(tmp_path / "a.csv", [text, "number"], [[text, -1.5]])
    (heading, _), (cell, number) = read_csv(tmp_path / "a.csv")
    assert not cell.startswith(tuple("=+-@\t\r"))
    assert (heading, unguard(cell), number) == (cell, text, "-1.5")
