"""What a user asks for: a study's YAML file, a preset and `-S`. Reading them needs no torch."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError, field_validator, model_validator

from ncd.core.settings import Section
from ncd.errors import NcdError
from ncd.evaluation.runs import HEADLINES
from ncd.methods import DISCOVERY, IMPORT_PATHS, OPEN_SET, OPEN_WORLD
from ncd.workflow.params import check_method_names
from ncd.workflow.yaml_text import load_yaml

BUILTIN = Path(__file__).parent / "builtin"
PRESETS = Path(__file__).parent / "presets.yaml"

_OTHER_METRICS = {
    DISCOVERY: ("nmi", "ari", "silhouette"),
    OPEN_SET: (
        *("f_score_rejecting_all", "fpr_at_95_tpr", "oscr", "false_reject_share", "known_accuracy"),
        *("unknown_accuracy", "top1_old", "top1_new", "forgetting", "unknown_labels_per_class"),
    ),
    OPEN_WORLD: ("top1_with_rejection", "false_reject_share"),
}
METRICS = {task: (*HEADLINES[task], *others) for task, others in _OTHER_METRICS.items()}

Settings = dict[str, Any]  # by dotted name, as in `-S loss.lambda_var=0.5`
FigureName = Literal["tsne", "prototype_heat_map", "prototype_tsne", "new_class_mixtures", "known_and_unknown"]


class Row(Section):
    """Without a method, it stands for one row for each of `discovery.methods` and `open_set.methods`."""

    name: str = ""
    method: str | None = None
    settings: Settings = Field(default_factory=dict)
    paper: dict[str, float | str] = Field(default_factory=dict)

    @field_validator("method")
    @classmethod
    def _check_method(cls, name: str | None) -> str | None:
        return None if name is None else check_method_names([name], IMPORT_PATHS)[0]

    @field_validator("paper", mode="before")
    @classmethod
    def _check_figures(cls, figures: Any) -> Any:
        if isinstance(figures, dict):
            _check_metrics(figures)
        return figures


class Study(Section):
    title: str = ""
    notes: str = ""
    settings: Settings = Field(default_factory=dict)
    rows: list[Row] = Field(default=[Row()], min_length=1)
    repeats: list[Settings] = Field(default=[{}], min_length=1)
    seeds: int = Field(default=3, ge=1)
    metrics: list[str] = Field(default_factory=list)
    figures: list[FigureName] = Field(default_factory=list)
    paper_data: str = ""

    @field_validator("metrics")
    @classmethod
    def _check_names(cls, names: list[str]) -> list[str]:
        _check_metrics(names)
        return list(dict.fromkeys(names))

    @model_validator(mode="after")
    def _check_paper(self) -> "Study":
        if not self.paper_data and any(row.paper for row in self.rows):
            raise ValueError("rows hold a paper's figures, so paper_data must say what those were measured on")
        return self


class Preset(Section):
    title: str
    settings: Settings


def builtin_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILTIN.glob("*.yaml"))}


def find_study(name: str) -> Path:
    studies = builtin_studies()
    path = studies.get(name, Path(name))
    if not path.is_file():
        raise NcdError(f"{name} is neither a file nor a built-in study ({', '.join(studies)})")
    return path


def read_study(path: Path) -> Study:
    try:
        return Study.model_validate(load_yaml(path))
    except ValidationError as error:
        raise NcdError(f"{path}: {_first_problem(error)}") from None


def presets() -> dict[str, Preset]:
    return {name: Preset.model_validate(preset) for name, preset in load_yaml(PRESETS).items()}


def preset_settings(name: str) -> Settings:
    choices = presets()
    if name not in choices:
        raise NcdError(f"{name} is not a preset; choose from {', '.join(choices)}")
    return choices[name].settings


def parse_settings(assignments: Iterable[str]) -> Settings:
    settings = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise NcdError(f"-S {assignment}: expected a name and a value, such as train.epochs=10")
        try:
            settings[name.strip()] = load_yaml(value)
        except NcdError:
            raise NcdError(f"-S {assignment}: the value is not valid YAML") from None
    return settings


def _check_metrics(names: Collection[str]) -> None:
    choices = dict.fromkeys(name for metrics in METRICS.values() for name in metrics)
    for name in names:
        if name not in choices:
            raise ValueError(f"{name} is not a metric; choose from {', '.join(choices)}")


def _first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place = " ".join(f"item {part + 1}" if isinstance(part, int) else part for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        model = Row if len(problem["loc"]) > 1 else Study
        return f"{place} is not a key; choose from {', '.join(model.model_fields)}"
    if problem["type"] == "model_type":
        return f"{place or 'the file'} must hold keys and values"
    cause = problem["ctx"]["error"] if problem["type"] == "value_error" else problem["msg"].replace("Input", "it", 1)
    return f"{place}: {cause}" if place else str(cause)
