"""The page as one HTML text. The live one asks the server, and the report carries the answers inside."""

import base64
import hashlib
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

ASSETS = Path(__file__).parent / "assets"
STYLES = ("frame.css", "views.css")
SCRIPTS = (
    *("dom.js", "api.js", "tiles.js", "player.js", "labelling.js", "sets.js", "lists.js", "map.js"),
    *("timeline.js", "recordings.js", "scores.js", "main.js"),
)


def page_html(snapshot: dict[str, Any] | None = None) -> bytes:
    style, script = ("\n".join((ASSETS / name).read_text("utf-8") for name in names) for names in (STYLES, SCRIPTS))
    templates = Environment(loader=FileSystemLoader(ASSETS), autoescape=True, undefined=StrictUndefined)
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    template = templates.get_template("page.html.j2")
    return template.render(style=style, script=script, script_hash=script_hash, snapshot=snapshot).encode()
