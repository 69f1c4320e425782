"""Write a read-only copy of the review page, with the run's scores, for sharing."""

import json
from pathlib import Path
from typing import Any

from ncd.core.files import read_document
from ncd.datasets.answers import Answers
from ncd.datasets.settings import DataParams
from ncd.datasets.split import read_truth
from ncd.evaluation.left_out import TimelineResults
from ncd.evaluation.results import Results
from ncd.review.board import Board
from ncd.review.scores import TASKS, scores
from ncd.review.snapshot import write_report
from ncd.workflow import paths
from ncd.workflow.footage import read_footage
from ncd.workflow.params import ParamsFile
from ncd.workflow.stage import run_stage


def main(params: ParamsFile) -> None:
    footage, findings = read_footage(params.read("data", DataParams))
    board = Board(findings, footage, Answers(**read_document(paths.ANSWERS))) if findings else None
    metrics = {task: _read_json(paths.METRICS / f"{task}.json") for task in ("open_world", *TASKS)}
    confusions = {task: _read_json(paths.METRICS / f"plots/{task}_confusion.json") for task in TASKS}
    figures = scores(Results.load(paths.OPEN_WORLD), read_truth(paths.HELD_OUT_TRUTH), metrics, confusions)
    write_report(board, footage, TimelineResults.load(paths.TIMELINE), figures, paths.REPORT)
    print(f"Run `ncd review` to watch and label the footage. {paths.REPORT.as_posix()} is a copy to share.")


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


if __name__ == "__main__":
    run_stage(main)
