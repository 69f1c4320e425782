"""The commands that work on videos, with or without a project."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

from ncd.errors import NcdError
from ncd.flow.export import FileFormat
from ncd.prediction.options import LONG_VIDEO_SECONDS, Export, OutputFormat, Windowing
from ncd.workflow import paths


class SummaryFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


def scan(
    videos: Annotated[
        Path,
        Argument(
            metavar="VIDEOS",
            readable=False,
            help="Class folders, or a folder with a clips.csv or files of BORIS or ELAN.",
        ),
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
    device: Annotated[str, Option(envvar="NCD_DEVICE", help="auto, cpu, cuda or cuda:N. mps means cpu.")] = "auto",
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
        float | None,
        Option(metavar="SECONDS", help="Make timelines with the model of clips, in windows this long.  [default: 3]"),
    ] = None,
    hop: Annotated[
        float | None, Option(metavar="SECONDS", help="From one window to the next.  [default: the window]")
    ] = None,
    keep_bars: Annotated[bool, Option("--keep-bars", help="Do not trim black bars from a window's frames.")] = False,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FOLDER", help="Also write files for other tools there.")
    ] = None,
    export: Annotated[
        list[Export] | None, Option(help="What to write to --out. Repeatable.  [default: all]", show_default=False)
    ] = None,
) -> None:
    """Give each video a class or `unknown`, and each long recording a timeline."""
    windowing = None
    if window is not None or hop is not None or keep_bars:
        windowing = Windowing(Windowing.window_seconds if window is None else window, hop, trim_bars=not keep_bars)
    if export and not out:
        raise NcdError("--export needs a folder to write to; add --out FOLDER")

    from ncd.prediction.command import find_videos, predict_all
    from ncd.prediction.exports import check_exports, write_exports
    from ncd.prediction.output import formatted, printable
    from ncd.prediction.predictor import Predictor

    if not (model or paths.MODEL.exists()):
        remedy = (
            "label some of the footage and run `dvc repro`" if paths.OPEN_WORLD.exists() else "`dvc repro` makes one"
        )
        raise NcdError(f"there is no model file at {paths.MODEL}; {remedy}, and --model names another")
    try:
        predictor, (found, failed) = Predictor.load(model or paths.MODEL), find_videos(videos)
        if out:
            check_exports(found, out.expanduser(), export or list(Export))
        timelines = predict_all(predictor, found, as_timeline, windowing)
        echo(formatted([(each.video, row) for each in timelines for row in each.segments], output_format), nl=False)
        if out:
            written = write_exports(timelines, out.expanduser(), export or list(Export))
            echo(printable(f"{len(written)} files written to {out}"), err=True)
    except NcdError as error:
        # The message can quote a path, or a stranger's model file.
        raise NcdError(printable(error)) from None
    if failed or len(timelines) < len(found):
        raise Exit(1)


def score(
    timelines: Annotated[Path, Argument(help="The output of `ncd predict --format csv`.")],
    annotations: Annotated[
        Path, Argument(help="The true spans: a table such as a clips.csv, or files of BORIS or ELAN.")
    ],
    output_format: Annotated[SummaryFormat, Option("--format", help="How to print it.")] = SummaryFormat.TEXT,
) -> None:
    """Compare timelines with annotations, beside always answering the commonest class."""
    from ncd.prediction.scoring import score_tables

    scores = score_tables(timelines.expanduser(), annotations.expanduser())
    echo(json.dumps(scores.as_json(), indent=1) if output_format == SummaryFormat.JSON else scores.as_text())
