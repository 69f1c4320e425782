"""Editing YAML so that its comments, quotes and layout survive."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.representer import RoundTripRepresenter

from ncd.errors import NcdError

PIPELINE_HEADING = (
    "# Written by `ncd init`. `ncd init . --upgrade` rewrites ncd's stages and keeps those that you add.\n"
)


class _Representer(RoundTripRepresenter):
    """A class of its own, because adding a representer changes every user of that class."""


_Representer.add_representer(type(None), lambda self, _: self.represent_scalar("tag:yaml.org,2002:null", "null"))


def load_editable(path: Path) -> Any:
    try:
        content = _yaml().load(path)
    except YAMLError as error:
        raise NcdError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict):
        raise NcdError(f"{path} must hold named sections")
    return content


def yaml_text(content: Any) -> str:
    text = io.StringIO()
    _yaml().dump(content, text)
    return text.getvalue()


def _yaml() -> YAML:
    yaml = YAML()
    yaml.Representer = _Representer
    yaml.indent(sequence=4, offset=2)
    yaml.width, yaml.preserve_quotes = 4096, True
    return yaml
