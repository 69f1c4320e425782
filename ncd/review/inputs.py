"""Everything that the report shows, apart from the frames. Clips are named by key."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ncd.evaluation.left_out import TimelineResults
from ncd.evaluation.results import Results
from ncd.review.findings import Findings
from ncd.video.media import Media


@dataclass(frozen=True)
class ReportInputs:
    findings: Findings
    media: dict[str, Media]
    labels_file: str  # `data.labels`
    performances: dict[str, int] = field(default_factory=dict)  # of each training clip
    labels: dict[str, str] = field(default_factory=dict)  # the user's, by key
    label_rows: list[dict[str, str]] = field(default_factory=list)  # the labels file, with rows that match no clip
    bad_clips: list[dict[str, str]] = field(default_factory=list)
    bad_clips_file: str = ""
    open_world: Results = field(default_factory=Results)
    timeline: TimelineResults = field(default_factory=TimelineResults)
    root: Path = Path()  # of the videos, for the previews of recordings
    truth: dict[str, str] = field(default_factory=dict)  # of the held-out clips
    metrics: dict[str, dict[str, Any]] = field(default_factory=dict)  # by file: open_world, discovery, open_set
    confusions: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # likewise, without open_world

    @property
    def named_by_oracle(self) -> bool:
        return bool(self.open_world.details.get("named_by_oracle"))
