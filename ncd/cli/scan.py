"""`ncd scan`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo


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
