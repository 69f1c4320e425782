"""Typed settings with defaults: whole sections of them, and the keywords of an estimator."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from typing import Any, NamedTuple, TypeVar, dataclass_transform, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from ncd.errors import InputError

Value = TypeVar("Value")


class Section(BaseModel):
    """Settings that are validated once, when they are made."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


SectionType = TypeVar("SectionType", bound=Section)


def validated(model: type[SectionType], values: Any, prefix: str = "") -> SectionType:
    """Raises one line that names the first wrong setting, after the `prefix`."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InputError(_first_cause(model, error, prefix)) from None


def suggestion(name: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    return "".join(f"; did you mean {match}?" for match in get_close_matches(name, choices, n=1, cutoff=cutoff))


def _first_cause(model: Any, error: ValidationError, prefix: str) -> str:
    problem = error.errors()[0]
    place = (prefix + ".".join(map(str, problem["loc"]))).rstrip(".")
    if problem["type"] == "extra_forbidden":
        for name in problem["loc"][:-1]:
            model = model.model_fields[name].annotation
        choices = [info.alias or name for name, info in model.model_fields.items()]
        return f"{place} is not a setting{suggestion(str(problem['loc'][-1]), choices)}"
    if problem["type"] == "value_error":
        return f"{place}: {problem['ctx']['error']}"
    if problem["type"] == "model_type":
        return f"{place} is {problem['input']!r}: it should hold named settings"
    return f"{place} is {problem['input']!r}: {problem['msg'][0].lower()}{problem['msg'][1:]}"


def setting(default: Value, param: str = "", **limits: float) -> Value:
    """Declare a keyword with pydantic's `limits`, such as `ge=0`.

    `param` is its section, or `section.key` if the key is not the keyword. By default the section is named after
    the class that declares it.
    """
    return field(default=default, metadata={"param": param, "limits": limits})


class Keyword(NamedTuple):
    section: str
    key: str
    definition: tuple[Any, Any]  # the type and the pydantic field


@dataclass_transform(kw_only_default=True, eq_default=False)
class Keywords:
    """A subclass's annotated attributes become the keywords of its constructor, which only stores them."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        dataclass(cls, kw_only=True, eq=False, repr=False)

    def checked_settings(self) -> dict[str, Any]:
        """The keywords' values as plain Python, or an `InputError`."""
        declared = keywords(type(self))
        model = section_model({name: keyword.definition for name, keyword in declared.items()})
        values = {name: plain_value(getattr(self, name)) for name in declared}
        return validated(model, values, f"{type(self).__name__}: ").model_dump()


def keywords(kind: Any) -> dict[str, Keyword]:
    declared = {}
    for entry in fields(kind):
        owner = next(base for base in kind.__mro__ if entry.name in vars(base).get("__annotations__", ()))
        section, _, key = (entry.metadata.get("param") or snake_case(owner.__name__)).partition(".")
        default = entry.default_factory() if callable(entry.default_factory) else entry.default
        definition = get_type_hints(owner)[entry.name], Field(default, **entry.metadata.get("limits", {}))
        declared[entry.name] = Keyword(section, key or entry.name, definition)
    return declared


def section_model(definitions: dict[str, Any], base: type[Section] = Section) -> type[Section]:
    return create_model("Settings", __base__=base, **definitions)


def plain_value(value: Any) -> Any:
    """A NumPy scalar, as a grid search passes them, as Python's own."""
    return value.item() if type(value).__module__ == "numpy" and value.ndim == 0 else value


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()
