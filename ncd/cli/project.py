"""The commands that make or work on a project."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from ncd.errors import NcdError


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="The project's folder, made if it is missing.")],
    videos: Annotated[
        Path | None,
        Option(metavar="PATH", help="Class folders and unlabeled/, or a folder with a clips.csv. Default: the demo."),
    ] = None,
    upgrade: Annotated[
        bool, Option("--upgrade", help="Bring a project's stages and params up to this version, keeping your values.")
    ] = False,
) -> None:
    """Make a git and DVC project for your videos.

    The videos stay where they are and are only read.
    """
    if upgrade:
        from ncd.workflow.project.upgrade import upgrade_project

        if videos:
            raise NcdError("--upgrade keeps the project's videos; to use others, set data.root in params.yaml")
        remarks = [*upgrade_project(folder), "The project is up to date."]
    else:
        from ncd.workflow.project.create import create_project

        remarks = create_project(folder, videos and videos.expanduser())
        remarks.append(f"Next: cd {shlex.quote(str(folder))} && dvc repro && ncd review")
    echo("\n".join(remarks).encode(errors="replace").decode())


def review(
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="On 127.0.0.1. 0 takes any free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page, or only print its address.")] = True,
    vocabulary: Annotated[
        Path | None,
        Option(metavar="FILE", help="Names to suggest, one a line.  [default: vocabulary.txt, or ncd's own]"),
    ] = None,
) -> None:
    """Watch, name and correct the project's footage in the browser.

    Each act is saved to the labels file at once. `dvc repro` then builds the model that the page showed.
    """
    import threading
    import webbrowser

    from ncd.review.server import serve
    from ncd.workflow.review import open_review

    def announce(address: str) -> None:
        echo(f"The page is at {address}\nLabels are saved as you go. Stop with Ctrl-C, then run `dvc repro`.")
        if browser:
            # A browser may not return until it is closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    serve(open_review(vocabulary), port, announce)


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


def pr(
    base: Annotated[str, Option(metavar="BRANCH", help="What to compare with. Fetched if it is missing.")] = "main",
    remote: Annotated[str, Option(metavar="NAME", help="The git remote that has the base branch.")] = "origin",
) -> None:
    """Check that dvc.lock is up to date, and print how params and metrics differ from the base branch.

    It needs no data, and fails if a stage's code or params changed after it last ran.
    """
    from ncd.workflow.pull_request.report import report

    # A user's own method may be kept in the project.
    sys.path.append(str(Path.cwd()))
    stale, markdown = report(base, remote)
    echo(markdown, nl=False)
    if stale:
        first = stale[0]
        raise NcdError(f"dvc.lock is out of date for {first.stage}: {first.subject} {first.change}; run `dvc repro`")


def prune(
    days: Annotated[float, Option(min=0, help="Keep what any run has used within this many days.")] = 7,
    everything: Annotated[bool, Option("--all", help="Keep nothing, not even what the last run used.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", "-n", help="Only say what would be deleted.")] = False,
) -> None:
    """Free the store of per-clip results and checkpoints.

    What the last run used stays, and so does whatever a running stage uses.
    """
    from ncd.core.machine import store_folder
    from ncd.core.prune import prune_store

    freed_bytes = 0
    for pruned in prune_store(store_folder(), days, everything, dry_run):
        freed_bytes += pruned.freed_bytes
        if pruned.in_use:
            echo(f"{pruned.name}: in use, left alone")
        elif pruned.files:
            echo(f"{pruned.name}: {pruned.files} files, {pruned.freed_bytes / 1e6:.1f} MB")
    echo(f"{'Would free' if dry_run else 'Freed'} {freed_bytes / 1e6:.1f} MB in {store_folder()}")
