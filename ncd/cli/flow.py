"""`ncd flow`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

from ncd.flow.export import FileFormat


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
