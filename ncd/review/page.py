"""Filling the report's template, and the data that its scripts are given."""

import base64
import hashlib
from pathlib import Path, PurePath
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ncd.core.tables import FORMULA_STARTS
from ncd.datasets.names import IDLE, IGNORED
from ncd.review.inputs import ReportInputs
from ncd.review.map_layout import colours, map_layout
from ncd.review.pictures import preview, still
from ncd.review.recordings import recordings_section
from ncd.review.scores import method_tables, open_world_confusion, open_world_figures
from ncd.review.selection import Selection, select
from ncd.video.media import Media
from ncd.video.shards import Shards

ALL_PREVIEWS_BYTES = 20_000_000
ASSETS = Path(__file__).parent / "assets"
SCRIPTS = ("labels.js", "previews.js", "naming.js", "map.js", "main.js")
MAX_BAD_CLIPS = 200


def earlier_rows(inputs: ReportInputs) -> list[dict[str, str]]:
    """One row for each labelled clip, then the rows that match no clip, as they were."""
    current = [{"path": inputs.media[key].path, "label": label, "key": key} for key, label in inputs.labels.items()]
    written_keys = {row["key"] for row in inputs.label_rows}
    # A row that found its clips by path gives way to theirs, or it would contradict a new name for them.
    found_by_path = {row["path"] for row in current if row["key"] not in written_keys}
    unmatched = [
        row
        for row in inputs.label_rows
        if row["label"] and (row["key"] not in inputs.labels if row["key"] else row["path"] not in found_by_path)
    ]
    return [*current, *unmatched]


def script_data(inputs: ReportInputs, selection: Selection, shards: Shards) -> dict[str, Any]:
    findings, previewed = inputs.findings, selection.keys
    pictures = {key: preview(shards[key], ALL_PREVIEWS_BYTES // len(previewed)) for key in previewed}
    pictures |= {point.key: still(shards[point.key]) for point in findings.points if point.key not in pictures}
    return {
        "ignored": IGNORED,
        "formulaStarts": FORMULA_STARTS,
        "fileName": PurePath(inputs.labels_file).name,
        "rows": earlier_rows(inputs),
        "known": [known.name for known in findings.known],
        "clusters": [
            {
                "name": cluster.name or "",
                "typical": selection.clusters[at].typical if at in selection.clusters else [],
                "named": [key for key in cluster.clips if cluster.name and inputs.labels.get(key) == cluster.name],
            }
            for at, cluster in enumerate(findings.clusters)
        ],
        "typical": [key for examples in selection.cards for key in examples.typical],
        "clips": {
            key: {"path": inputs.media[key].path, "span": _span(inputs.media[key]), **vars(picture)}
            for key, picture in pictures.items()
        },
    }


def _span(clip: Media) -> str:
    if clip.start_seconds is None and clip.end_seconds is None:
        return ""
    end = "the end" if clip.end_seconds is None else f"{clip.end_seconds:g} s"
    return f"{clip.start_seconds or 0:g} s to {end}"


def write_report(inputs: ReportInputs, shards: Shards, path: Path) -> None:
    templates = Environment(
        loader=FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    selection = select(inputs.findings, inputs.performances)
    script = "\n".join((ASSETS / name).read_text(encoding="utf-8") for name in SCRIPTS)
    recordings, previews = recordings_section(inputs.timeline, inputs.root)
    data = script_data(inputs, selection, shards)
    data["clips"] |= previews
    data["recordingClasses"] = [*inputs.timeline.classes, IDLE] if recordings else []
    page = templates.get_template("report.html.j2").render(
        inputs=inputs,
        findings=inputs.findings,
        selection=selection,
        colours=colours(inputs.findings),
        layout=map_layout(inputs.findings),
        confusion=open_world_confusion(inputs),
        figures=open_world_figures(inputs),
        tables=method_tables(inputs),
        listed_bad_clips=inputs.bad_clips[:MAX_BAD_CLIPS],
        bad_clips_file=inputs.bad_clips_file,
        recordings=recordings,
        data=data,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    # A file's name need not be valid UTF-8.
    path.write_bytes(page.encode("utf-8", "backslashreplace"))
