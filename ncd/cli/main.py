"""The `ncd` command. Commands import what they need when they run, so that `--help` answers at once."""

from typing import Annotated

import typer

from ncd import __version__
from ncd.cli.project import init, pr, prune, review, study
from ncd.cli.videos import flow, predict, scan, score
from ncd.errors import one_line_errors

# Plain help, because importing rich takes longer than all the rest.
app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command(no_args_is_help=True)(scan)
app.command(no_args_is_help=True)(init)
app.command()(review)
app.command(no_args_is_help=True)(flow)
app.command(no_args_is_help=True)(predict)
app.command(no_args_is_help=True)(score)
app.command()(study)
app.command()(pr)
app.command()(prune)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"ncd {__version__}")
        raise typer.Exit


@app.callback()
def ncd(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Open-world action recognition in video."""


def main() -> None:
    with one_line_errors():
        app(prog_name="ncd")


if __name__ == "__main__":
    main()
