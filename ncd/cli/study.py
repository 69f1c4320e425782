"""`ncd study`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from ncd.errors import NcdError


def study(
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="A built-in study or a YAML file. Without it, list them.")
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set-param", "-S", metavar="KEY=VALUE", help="For all experiments. Repeatable.")
    ] = None,
    preset: Annotated[str | None, Option(metavar="NAME", help="A paper's protocol for a public dataset.")] = None,
    seeds: Annotated[int | None, Option(min=1, metavar="N", help="Training seeds for each row and repeat.")] = None,
    method: Annotated[
        list[str] | None, Option(metavar="NAME", help="Keep only the rows of this method. Repeatable.")
    ] = None,
    out: Annotated[Path | None, Option("--out", "-o", help="The folder to write.  [default: studies/NAME]")] = None,
) -> None:
    """Run a set of DVC experiments, and write their table and figures.

    Your files and params stay as they are. Running it again reuses the stages that have finished.
    """
    from ncd.workflow.studies import definition

    if name is None:
        studies = {key: definition.read_study(path).title for key, path in definition.builtin_studies().items()}
        protocols = {key: protocol.title for key, protocol in definition.presets().items()}
        for heading, titles in (("Studies", studies), ("Presets", protocols)):
            echo("\n".join([f"{heading}:", *(f"  {key:18}{title}" for key, title in titles.items())]))
        return

    path = definition.find_study(name)
    asked = definition.read_study(path).model_copy(update={"seeds": seeds} if seeds else {})
    protocol = definition.preset_settings(preset) if preset else {}
    overrides = definition.parse_settings(settings or [])
    if not Path("dvc.yaml").is_file():
        raise NcdError("there is no dvc.yaml here; run `ncd study` in the project's top folder")

    from ncd.workflow.stage import enter_project
    from ncd.workflow.studies.plan import plan_study
    from ncd.workflow.studies.run import run_study

    enter_project()
    run_study(plan_study(path.stem, asked, protocol, overrides, method or []), out or Path("studies", path.stem))
