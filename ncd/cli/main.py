"""The `ncd` command. Commands import what they need when they run, so that `--help` answers at once."""

import typer

from ncd.cli.flow import flow
from ncd.cli.init import init
from ncd.cli.pr import pr
from ncd.cli.predict import predict
from ncd.cli.prune import prune
from ncd.cli.study import study
from ncd.errors import one_line_errors

# Plain help, because importing rich takes longer than all the rest.
app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
app.command(no_args_is_help=True)(init)
app.command(no_args_is_help=True)(flow)
app.command(no_args_is_help=True)(predict)
app.command()(study)
app.command()(pr)
app.command()(prune)


@app.callback()
def ncd() -> None:
    """Open-world action recognition in video."""


def main() -> None:
    with one_line_errors():
        app(prog_name="ncd")


if __name__ == "__main__":
    main()
