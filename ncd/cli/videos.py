"""The commands that work on videos, with or without a project."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

from ncd.errors import NcdError
from ncd.flow.export import FileFormat
from ncd.prediction.options import LONG_VIDEO_SECONDS, OutputFormat, Windowing
from ncd.workflow import paths


class SummaryFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


def scan(
    videos: Annotated[
        Path, Argument(metavar="VIDEOS", readable=False, help="Class folders, or a folder with a clips.csv.")
    ],
    output_format: Annotated[SummaryFormat, Option("--format", help="How to print it.")] = SummaryFormat.TEXT,
) -> None:
    """Show how a folder of videos is read, what is skipped, and how long a run may take.

    It takes seconds, and writes nothing.
    """
    from ncd.datasets.layouts import read_dataset
    from ncd.datasets.settings import DataParams
    from ncd.datasets.summary import summarise

    root = videos.expanduser()
    summary = summarise(root, read_dataset(root), DataParams())
    echo(json.dumps(summary.as_json(), indent=1) if output_format == SummaryFormat.JSON else summary.as_text())


def flow(
    videos: Annotated[
        list[Path],
        # An unreadable video is named later, without stopping the others.
        Argument(metavar="VIDEO", readable=False, help="Videos, folders of them, or .txt lists of them."),
    ],
    out: Annotated[Path, Option("--out", "-o", help="Gets one folder for each video.")] = Path("flow"),
    file_format: Annotated[
        FileFormat,
        Option("--format", help="denseflow's JPEGs, Middlebury files, an array or a video."),
    ] = FileFormat.JPG,
    bound: Annotated[float, Option("--bound", "-b", help="Pixels of motion where jpg and preview saturate.")] = 20,
    step: Annotated[
        int, Option("--step", "-s", help="Flow to the frame this much later, or earlier. 0: frames only.")
    ] = 1,
    new_width: Annotated[int, Option(help="Resize to this width.", show_default=False)] = 0,
    new_height: Annotated[int, Option(help="Resize to this height.", show_default=False)] = 0,
    new_short: Annotated[int, Option(help="Shrink the short side to this.", show_default=False)] = 0,
    rgb: Annotated[bool, Option("--rgb", help="Also write the frames, as img_00000.jpg.")] = False,
    class_folders: Annotated[bool, Option("--class-folders", help="Keep the name of each video's own folder.")] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace this command's outputs of another video, format or step.")
    ] = False,
    device: Annotated[str, Option(envvar="NCD_DEVICE", help="auto, cpu, cuda or cuda:N.")] = "auto",
    tvl1: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="A TV-L1 setting, such as warps=3. Repeatable.")
    ] = None,
) -> None:
    """Compute TV-L1 optical flow for whole videos.

    Running it again skips the videos that are finished.
    """
    from ncd.flow.export.run import export_videos
    from ncd.flow.export.settings import ExportSettings, parse_tvl1
    from ncd.flow.export.sources import find_sources

    settings = ExportSettings(file_format, bound, step, new_width, new_height, new_short, rgb, parse_tvl1(tvl1 or []))
    outcome = export_videos(find_sources(videos, class_folders), out, settings, device, overwrite)
    echo(f"{len(outcome.written)} written, {len(outcome.current)} up to date, {len(outcome.failed)} failed")
    if outcome.failed:
        raise Exit(1)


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


def score(
    timelines: Annotated[Path, Argument(help="The output of `ncd predict --format csv`.")],
    annotations: Annotated[Path, Argument(help="A table of the true spans, such as a clips.csv.")],
    output_format: Annotated[SummaryFormat, Option("--format", help="How to print it.")] = SummaryFormat.TEXT,
) -> None:
    """Compare timelines with annotations, beside always answering the commonest class."""
    from ncd.prediction.scoring import score_tables

    scores = score_tables(timelines.expanduser(), annotations.expanduser())
    echo(json.dumps(scores.as_json(), indent=1) if output_format == SummaryFormat.JSON else scores.as_text())
