"""Filling the template."""

import base64
import hashlib
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ncd.pipeline import paths
from ncd.report.confusion import open_world_confusion
from ncd.report.inputs import ReportInputs
from ncd.report.map_layout import colours, map_layout
from ncd.report.scores import method_tables, open_world_figures
from ncd.report.script_data import script_data
from ncd.report.selection import select
from ncd.shards.reader import Shards

ASSETS = Path(__file__).parent / "assets"
SCRIPTS = ("labels.js", "previews.js", "naming.js", "map.js", "main.js")
MAX_BAD_CLIPS = 200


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
        bad_clips_file=paths.BAD_CLIPS.as_posix(),
        data=script_data(inputs, selection, shards),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    # A file's name need not be valid UTF-8.
    path.write_bytes(page.encode("utf-8", "backslashreplace"))
