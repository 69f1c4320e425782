"""Reading `params.yaml` into typed sections."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError

from ncd.errors import NcdError
from ncd.pipeline.paths import PARAMS
from ncd.section import Section

SectionType = TypeVar("SectionType", bound=Section)


class ParamsFile:
    def __init__(self, path: Path = PARAMS) -> None:
        self._path = path
        self._used: set[str] = set()
        try:
            # DVC's own parser: PyYAML would read the 1e-05 that `dvc exp run -S` writes as text.
            self.sections: dict[str, Any] = YAML(typ="safe").load(path) or {}
        except YAMLError as error:
            raise NcdError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
        if not isinstance(self.sections, dict):
            raise NcdError(f"{path} must hold named sections")

    def read(self, name: str, model: type[SectionType]) -> SectionType:
        try:
            return model.model_validate(self.plain([name])[name])
        except ValidationError as error:
            raise NcdError(f"{self._path}: {_first_cause(name, model, error)}") from None

    def plain(self, names: Iterable[str]) -> dict[str, Any]:
        """These sections as they are written."""
        sections = {}
        for name in names:
            if name not in self.sections:
                raise NcdError(f"{self._path}: the section {name} is missing")
            sections[name] = self.sections[name]
        self._used.update(sections)
        return sections

    def edited_since_read(self) -> list[str]:
        """Which of the sections that were used now differ on disk."""
        current = ParamsFile(self._path).sections
        return sorted(name for name in self._used if current.get(name) != self.sections[name])

    def refuse_other_sections(self, names: Iterable[str]) -> None:
        names = list(names)
        for name in self.sections:
            if name not in names:
                raise NcdError(f"{self._path}: {name} is not a section{_suggestion(str(name), names)}")


def _first_cause(section: str, model: type[Section], error: ValidationError) -> str:
    # A misspelt key is both extra and missing, and the extra one is what the user typed.
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    place = ".".join([section, *map(str, problem["loc"])])
    if problem["type"] == "extra_forbidden":
        missing = [str(other["loc"][-1]) for other in error.errors() if other["type"] == "missing"]
        hint = _suggestion(str(problem["loc"][-1]), missing or list(model.model_fields))
        return f"{place} is not a setting{hint}"
    if problem["type"] == "missing":
        return f"{place} is missing"
    if problem["type"] == "value_error":
        return f"{place}: {problem['ctx']['error']}"
    return f"{place} is {problem['input']!r}: {problem['msg'][0].lower()}{problem['msg'][1:]}"


def _suggestion(name: str, choices: list[str]) -> str:
    return "".join(f"; did you mean {match}?" for match in get_close_matches(name, choices, n=1))
