"""Write the page in which the discovered clusters are looked at and named."""

import json
from pathlib import Path
from typing import Any

from ncd.core.files import read_document
from ncd.datasets.settings import DataParams
from ncd.datasets.split import read_split, read_truth
from ncd.evaluation.left_out import TimelineResults
from ncd.evaluation.results import Results
from ncd.review.findings import Findings
from ncd.review.inputs import ReportInputs
from ncd.review.page import write_report
from ncd.video.media import read_media
from ncd.video.shards import Shards
from ncd.workflow import paths
from ncd.workflow.params import ParamsFile
from ncd.workflow.stage import run_stage


def main(params: ParamsFile) -> None:
    data = params.read("data", DataParams)
    write_report(read_inputs(data.labels, paths.user_path(data.root)), Shards(paths.SHARDS), paths.REPORT)
    print(f"Open {paths.REPORT.as_posix()} in a browser")


def read_inputs(labels_file: str, root: Path) -> ReportInputs:
    tasks = ("discovery", "open_set")
    return ReportInputs(
        findings=Findings.load(paths.OPEN_WORLD),
        media={clip.key: clip for clip in read_media(paths.MEDIA)},
        labels_file=labels_file,
        performances={clip.key: clip.performance for clip in read_split(paths.SPLIT).train},
        labels=read_truth(paths.ANSWERS),
        label_rows=[row for path in (paths.ANSWERS, paths.RECORDING_ANSWERS) for row in read_document(path)["rows"]],
        bad_clips=[bad for path in (paths.BAD_CLIPS, paths.BAD_RECORDINGS) for bad in read_document(path)["clips"]],
        bad_clips_file=paths.BAD_CLIPS.as_posix(),
        open_world=Results.load(paths.OPEN_WORLD),
        timeline=TimelineResults.load(paths.TIMELINE),
        root=root,
        truth=read_truth(paths.HELD_OUT_TRUTH),
        metrics={task: _read_json(paths.METRICS / f"{task}.json") for task in ("open_world", *tasks)},
        confusions={task: _read_json(paths.METRICS / f"plots/{task}_confusion.json") for task in tasks},
    )


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


if __name__ == "__main__":
    run_stage(main)
