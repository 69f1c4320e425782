"""The demo's settings, and which clips and recordings it holds, known without rendering any."""

from itertools import pairwise

from pydantic import Field

from ncd.core.settings import Section
from ncd.datasets.demo.script import RECORDING_FRAMES_PER_SECOND, write_script

ACTIONS = (
    "sitting",
    "standing",
    "lying-face-up",
    "lying-face-down",
    "walking",
    "push-up",
    "waving",
    "leg-exercise",
    "carrying",
    "pick-and-drop",
)
VIEWS = ("wide", "handheld", "overhead")
FRAMES_PER_SECOND = 15
MOST_SUBJECTS = 99


class DemoParams(Section):
    """Each subject adds 30 clips. Sizes are in pixels, and even because H.264 halves the colour planes."""

    seed: int = Field(default=0, ge=0, lt=2**32)
    subjects: int = Field(default=8, ge=1, le=MOST_SUBJECTS)
    width: int = Field(default=192, ge=32, le=1280, multiple_of=2)
    height: int = Field(default=144, ge=32, le=720, multiple_of=2)
    recordings: int = Field(default=6, ge=0, le=99)
    recording_seconds: int = Field(default=60, ge=16, le=3600)


def planned_performances(params: DemoParams) -> list[tuple[int, str]]:
    """Every subject, numbered from 1, does every action once."""
    return [(subject, action) for subject in range(1, params.subjects + 1) for action in ACTIONS]


def clip_row(subject: int, action: str, view: str) -> dict[str, str]:
    """One row of `clips.csv`. The path is relative to that file."""
    group = f"subject{subject:02d}"
    return {
        "path": f"{action}/{group}_{view}.mp4",
        "label": action,
        "group": group,
        "view": view,
        "performance": f"{group}_{action}",
    }


def recording_path(number: int) -> str:
    return f"recordings/recording{number:02d}.mp4"


def recording_view(number: int) -> str:
    return "wide" if number % 2 else "overhead"


def recording_rows(params: DemoParams, number: int) -> list[dict[str, str]]:
    """A row of `clips.csv` for each action in a recording. Idle time has none."""
    script = write_script(params.seed, number, params.recording_seconds)
    times = pairwise(str(frame / RECORDING_FRAMES_PER_SECOND) for frame in script.starts())
    shared = {"path": recording_path(number), "group": f"recording{number:02d}", "view": recording_view(number)}
    return [
        shared | {"label": span.label, "start": start, "end": end}
        for span, (start, end) in zip(script.spans, times, strict=True)
        if span.label
    ]


def planned_clips(params: DemoParams) -> list[dict[str, str]]:
    """The rows of the `clips.csv` that rendering will write: the clips, then the recordings' spans."""
    rows = [clip_row(subject, action, view) for subject, action in planned_performances(params) for view in VIEWS]
    return rows + [row for number in range(1, params.recordings + 1) for row in recording_rows(params, number)]


def planned_lengths(params: DemoParams) -> dict[str, float]:
    """The seconds of each recording, by its path."""
    return {recording_path(number): params.recording_seconds for number in range(1, params.recordings + 1)}
