"""Changes to `params.yaml` by dotted name, as in `-S loss.lambda_var=0.5`."""

import io
from collections.abc import Iterable, Mapping
from copy import deepcopy
from difflib import get_close_matches
from typing import Any

from ruamel.yaml import YAML, YAMLError

from ncd.errors import NcdError

Settings = dict[str, Any]


def parse_settings(assignments: Iterable[str]) -> Settings:
    settings = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise NcdError(f"-S {assignment}: expected a name and a value, such as train.epochs=10")
        try:
            settings[name.strip()] = YAML(typ="safe").load(value)
        except (YAMLError, ValueError):
            raise NcdError(f"-S {assignment}: the value is not valid YAML") from None
    return settings


def with_settings(params: dict[str, Any], settings: Settings) -> dict[str, Any]:
    changed = deepcopy(params)
    for name, value in settings.items():
        *parents, key = name.split(".")
        section: Any = changed
        for parent in parents:
            section = section.get(parent) if isinstance(section, dict) else None
        if not (parents and isinstance(section, dict) and key in section):
            hints = [f"; did you mean {match}?" for match in get_close_matches(name, flattened(params), n=1)]
            raise NcdError(f"{name} is not a setting{''.join(hints)}")
        section[key] = deepcopy(value)
    return changed


def flattened(params: Mapping[str, Any], prefix: str = "") -> Settings:
    settings: Settings = {}
    for key, value in params.items():
        settings |= flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return settings


def yaml_text(content: Any) -> str:
    text = io.StringIO()
    yaml = YAML()
    yaml.width = 200
    yaml.dump(content, text)
    return text.getvalue()
