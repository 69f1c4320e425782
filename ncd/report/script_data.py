"""What the page's scripts are given, as JSON."""

from pathlib import PurePath
from typing import Any

from ncd.datasets.media import Media
from ncd.open_world.params import IGNORED
from ncd.pipeline.csv_files import FORMULA_STARTS
from ncd.report.earlier_labels import earlier_rows
from ncd.report.inputs import ReportInputs
from ncd.report.pictures import preview, still
from ncd.report.selection import Selection
from ncd.shards.reader import Shards

ALL_PREVIEWS_BYTES = 20_000_000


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
        "groups": [
            {
                "name": group.name or "",
                "typical": selection.groups[at].typical if at in selection.groups else [],
                "named": [key for key in group.clips if group.name and inputs.labels.get(key) == group.name],
            }
            for at, group in enumerate(findings.groups)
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
