"""Write the page in which the discovered clusters are looked at and named."""

import json
from pathlib import Path
from typing import Any

from ncd.core.files import read_document
from ncd.datasets.settings import DataParams
from ncd.datasets.split import read_split, read_truth
from ncd.evaluation.results import Results
from ncd.review.inputs import Findings, ReportInputs
from ncd.review.page import write_report
from ncd.video.media import read_media
from ncd.video.shards import Shards
from ncd.workflow import paths
from ncd.workflow.params import ParamsFile
from ncd.workflow.stage import run_stage


def main(params: ParamsFile) -> None:
    write_report(read_inputs(params.read("data", DataParams).labels), Shards(paths.SHARDS), paths.REPORT)
    print(f"Open {paths.REPORT.as_posix()} in a browser")


def read_inputs(labels_file: str) -> ReportInputs:
    tasks = ("discovery", "open_set")
    return ReportInputs(
        findings=Findings.load(paths.OPEN_WORLD),
        media={clip.key: clip for clip in read_media(paths.MEDIA)},
        labels_file=labels_file,
        performances={clip.key: clip.performance for clip in read_split(paths.SPLIT).train},
        labels=read_truth(paths.ANSWERS),
        label_rows=read_document(paths.ANSWERS)["rows"],
        bad_clips=read_document(paths.BAD_CLIPS)["clips"],
        bad_clips_file=paths.BAD_CLIPS.as_posix(),
        open_world=Results.load(paths.OPEN_WORLD),
        truth=read_truth(paths.HELD_OUT_TRUTH),
        metrics={task: _read_json(paths.METRICS / f"{task}.json") for task in ("open_world", *tasks)},
        confusions={task: _read_json(paths.METRICS / f"plots/{task}_confusion.json") for task in tasks},
    )


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


if __name__ == "__main__":
    run_stage(main)
