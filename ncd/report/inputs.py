"""Everything that the report shows, apart from the frames."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ncd.datasets.media import Media, read_media
from ncd.datasets.roles import read_split, read_truth
from ncd.evaluation.results import Results
from ncd.open_world.found import Findings
from ncd.pipeline import paths
from ncd.pipeline.documents import read_document


@dataclass(frozen=True)
class ReportInputs:
    findings: Findings
    media: dict[str, Media]
    labels_file: str  # `data.labels`
    performances: dict[str, int] = field(default_factory=dict)  # of each training clip
    labels: dict[str, str] = field(default_factory=dict)  # the user's, by key
    label_rows: list[dict[str, str]] = field(default_factory=list)  # the labels file, with rows that match no clip
    bad_clips: list[dict[str, str]] = field(default_factory=list)
    open_world: Results = field(default_factory=Results)
    truth: dict[str, str] = field(default_factory=dict)  # of the held-out clips
    metrics: dict[str, dict[str, Any]] = field(default_factory=dict)  # by file: open_world, discovery, open_set
    confusions: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # likewise, without open_world

    @property
    def named_by_oracle(self) -> bool:
        has_hidden_classes = bool(self.open_world.details.get("new_class_count"))
        return has_hidden_classes and self.labels.keys().isdisjoint(self.performances)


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
        open_world=Results.load(paths.OPEN_WORLD),
        truth=read_truth(paths.HELD_OUT_TRUTH),
        metrics={task: _read_json(paths.METRICS / f"{task}.json") for task in ("open_world", *tasks)},
        confusions={task: _read_json(paths.METRICS / f"plots/{task}_confusion.json") for task in tasks},
    )


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
