"""The demo's settings, and which clips it holds, known without rendering any."""

from pydantic import Field

from ncd.core.settings import Section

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


class DemoParams(Section):
    """Each subject adds 30 clips. Sizes are in pixels, and even because H.264 halves the colour planes."""

    seed: int = Field(default=0, ge=0, lt=2**32)
    subjects: int = Field(default=8, ge=1, le=99)
    width: int = Field(default=192, ge=32, le=1280, multiple_of=2)
    height: int = Field(default=144, ge=32, le=720, multiple_of=2)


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


def planned_clips(params: DemoParams) -> list[dict[str, str]]:
    """The rows of the `clips.csv` that rendering will write."""
    return [clip_row(subject, action, view) for subject, action in planned_performances(params) for view in VIEWS]
