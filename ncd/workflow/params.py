"""Reading `params.yaml` into typed settings. What the file leaves out has its default."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, ClassVar

from pydantic import ConfigDict, Field, field_validator

from ncd.core.files import read_document, write_document
from ncd.core.settings import Section, SectionType, keywords, section_model, validated
from ncd.features.settings import Recipe
from ncd.methods import BUILTIN, DISCOVERY, OPEN_SET, is_import_path
from ncd.workflow.paths import METHOD_SETTINGS, PARAMS
from ncd.workflow.yaml_text import load_sections


class MethodList(Section):
    """The `methods` of a task's section, whose other settings belong to the methods themselves."""

    model_config = ConfigDict(extra="ignore")
    task: ClassVar[str]

    @field_validator("methods", check_fields=False)
    @classmethod
    def _check_methods(cls, names: list[str]) -> list[str]:
        return check_method_names(names, BUILTIN[cls.task])


class DiscoveryList(MethodList):
    task = DISCOVERY
    methods: list[str] = Field(default=["consensus", "nev_ncd", "kmeans"])


class OpenSetList(MethodList):
    task = OPEN_SET
    methods: list[str] = Field(default=["margin", "podn"])


def check_method_names(names: list[str], builtin: Collection[str]) -> list[str]:
    for name in names:
        if name not in builtin and not is_import_path(name):
            raise ValueError(
                f"{name} is not a method; choose from {', '.join(builtin)}, or name your own as package.module.Class"
            )
        if names.count(name) > 1:
            raise ValueError(f"{name} is listed twice")
    return names


class ParamsFile:
    def __init__(self, path: Path = PARAMS, sections: dict[str, Any] | None = None) -> None:
        """`sections` stands in for the file's content, if it is given."""
        self.path = path
        self.sections = load_sections(path) if sections is None else sections
        self._used: set[str] = set()

    def read(self, name: str, model: type[SectionType]) -> SectionType:
        self._used.add(name)
        values = self.sections.get(name)
        return validated(model, {} if values is None else values, f"{self.path}: {name}.")

    def method_names(self) -> dict[str, list[str]]:
        """The methods to run, by task."""
        return {
            DISCOVERY: self.read(DISCOVERY, DiscoveryList).methods,
            OPEN_SET: self.read(OPEN_SET, OpenSetList).methods,
        }

    def method_settings(self, kind: type) -> dict[str, Any]:
        """The value of each of a method's keywords."""
        settings = {}
        for name, (section, key, definition) in keywords(kind).items():
            settings[name] = getattr(self.read(section, section_model({key: definition}, _PartOfSection)), key)
        return settings

    def write_method_settings(self, name: str, kind: type) -> None:
        """The file on which the method's stage depends. It is left alone if it is current."""
        path, settings = METHOD_SETTINGS / f"{name}.json", self.method_settings(kind)
        if not path.exists() or read_document(path) != {"settings": settings}:
            write_document(path, settings=settings)

    def recipe(self) -> Recipe:
        models: dict[str, Any] = {name: info.annotation for name, info in Recipe.model_fields.items()}
        recipe = Recipe(**{name: self.read(name, model) for name, model in models.items()})
        # It changes no feature, so it must not change the files that hold the recipe.
        return recipe.changed({"decode": {"max_bad_share": Recipe().decode.max_bad_share}})

    def edited_since_read(self) -> list[str]:
        """Which of the sections that were used now differ on disk."""
        current = load_sections(self.path)
        return sorted(name for name in self._used if current.get(name) != self.sections.get(name))


class _PartOfSection(Section):
    model_config = ConfigDict(extra="ignore")
