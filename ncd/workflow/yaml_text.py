"""Reading and writing YAML, with DVC's own parser: PyYAML would read the 1e-05 that `dvc exp run -S` writes as text."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.representer import RoundTripRepresenter
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from ncd.errors import NcdError

PIPELINE_HEADING = (
    "# Written by `ncd init`. `ncd init . --upgrade` rewrites ncd's stages and keeps those that you add.\n"
)


class _Representer(RoundTripRepresenter):
    """A class of its own, because adding a representer changes every user of that class."""

    def ignore_aliases(self, data: Any) -> bool:
        """Only the user's own anchors are written, and none for a value that merely occurs twice."""
        return not hasattr(data, "anchor") or super().ignore_aliases(data)


_Representer.add_representer(type(None), lambda self, _: self.represent_scalar("tag:yaml.org,2002:null", "null"))


def load_yaml(source: Path | str, editable: bool = False) -> Any:
    """A file or a text. `editable` content keeps its comments, quotes and layout for `yaml_text`."""
    try:
        return (_round_trip() if editable else YAML(typ="safe")).load(source)
    except (YAMLError, ValueError) as error:
        raise NcdError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from None


def load_sections(path: Path, editable: bool = False) -> dict[str, Any]:
    sections = load_yaml(path, editable) or {}
    if not isinstance(sections, dict):
        raise NcdError(f"{path} must hold named sections")
    return sections


def load_editable(path: Path) -> Any:
    return load_sections(path, editable=True)


def quoted(text: str) -> str:
    """Text that `yaml_text` puts in double quotes."""
    return DoubleQuotedScalarString(text)


def yaml_text(content: Any) -> str:
    text = io.StringIO()
    _round_trip().dump(content, text)
    return text.getvalue()


def _round_trip() -> YAML:
    yaml = YAML()
    yaml.Representer = _Representer
    yaml.indent(sequence=4, offset=2)
    yaml.width, yaml.preserve_quotes = 4096, True
    return yaml
