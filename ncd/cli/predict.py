"""`ncd predict`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

from ncd.errors import NcdError
from ncd.prediction.options import LONG_VIDEO_SECONDS, OutputFormat, Windowing
from ncd.workflow import paths


def predict(
    videos: Annotated[
        list[Path],
        # An unreadable video is named later, without stopping the others.
        Argument(metavar="VIDEO", readable=False, help="Videos, folders of them, or .txt lists of them."),
    ],
    model: Annotated[
        Path | None, Option("--model", "-m", readable=False, help="A model file.  [default: this project's]")
    ] = None,
    output_format: Annotated[OutputFormat, Option("--format", help="How to print the rows.")] = OutputFormat.TABLE,
    as_timeline: Annotated[
        bool | None,
        Option(
            "--timeline/--whole",
            help=f"Segments, or one verdict for each video.  [default: segments beyond {LONG_VIDEO_SECONDS:g} s]",
        ),
    ] = None,
    window: Annotated[
        float, Option(metavar="SECONDS", help="How much of a timeline is judged at once.")
    ] = Windowing.window_seconds,
    hop: Annotated[
        float | None, Option(metavar="SECONDS", help="From one window to the next.  [default: the window]")
    ] = None,
    keep_bars: Annotated[bool, Option("--keep-bars", help="Do not trim black bars from a timeline's frames.")] = False,
) -> None:
    """Give each video a class or `unknown`, and each long recording a timeline."""
    windowing = Windowing(window, hop, trim_bars=not keep_bars)

    from ncd.prediction.command import predict_all
    from ncd.prediction.output import formatted, printable
    from ncd.prediction.predictor import Predictor

    if not (model or paths.MODEL.exists()):
        raise NcdError(f"there is no model file at {paths.MODEL}; `dvc repro` makes one, and --model names another")
    try:
        rows, failed = predict_all(Predictor.load(model or paths.MODEL), videos, as_timeline, windowing)
    except NcdError as error:
        # The message can quote a path, or a stranger's model file.
        raise NcdError(printable(error)) from None
    echo(formatted(rows, output_format), nl=False)
    if failed:
        raise Exit(1)
